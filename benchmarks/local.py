"""The `hf:` backend against plain transformers, on the same messages, weights and number format.

    python -m benchmarks.local PHOTOS questions     six yes/no questions a photo, original and overlay
    python -m benchmarks.local PHOTOS captions      a caption of 64 tokens a photo

The contenders take turns, each round has new photos, and loading the weights is not timed.
"""

import argparse
import asyncio
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

import scaffoldlang as sl
from scaffoldlang.backends.hf.backend import HFBackend
from scaffoldlang.core.message import Reply, Request
from scaffoldlang.core.picture import SUFFIXES

THINGS = ("person", "dog", "dining table", "car", "bottle", "chair")
CAPTION_TOKENS = 64


def plain_generate(
    model: Any, processor: Any, requests: Sequence[Request], image_settings: dict[str, Any], **generation: Any
) -> list[list[int]]:
    """The new tokens from one `generate` call, made as the transformers documentation makes it."""
    chats = [
        [
            {
                "role": message.role,
                "content": [
                    {"type": "text", "text": part}
                    if isinstance(part, str)
                    else {"type": "image", "image": part.image}
                    for part in message.parts
                ],
            }
            for message in request
        ]
        for request in requests
    ]
    inputs = processor.apply_chat_template(
        chats,
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
        processor_kwargs={"padding": True, "padding_side": "left", **image_settings},
    ).to(model.device, dtype=model.dtype)
    with torch.inference_mode():
        output = model.generate(**inputs, **{"do_sample": False, **generation})
    return list(output[:, inputs["input_ids"].shape[1] :].tolist())


def complete_all(backend: HFBackend, requests: Sequence[Request]) -> list[Reply]:
    async def gather() -> list[Reply]:
        return await asyncio.gather(*map(backend.complete, requests))

    return asyncio.run(gather())


def compile_requests(part: str, spec_name: str, photos: Sequence[Path], backend: HFBackend) -> list[Request]:
    spec = sl.load(spec_name)
    if part == "questions":
        spec = spec.set({"answer.type": "yes_no"})
        questions = [f"Is there a {thing} in the image?" for thing in THINGS]
    else:
        spec = spec.set({"answer.instruction": "none"})
        questions = ["Describe this image in detail."]
    return [
        spec.compile(photo, question=question, profile=backend.profile).request
        for photo in photos
        for question in questions
    ]


def contenders(backend: HFBackend, batch_size: int) -> dict[str, Callable[[Sequence[Request]], list[str]]]:
    checkpoint = backend.checkpoint

    def plain(requests: Sequence[Request], size: int) -> list[str]:
        texts: list[str] = []
        for start in range(0, len(requests), size):
            tokens = plain_generate(
                checkpoint.model,
                checkpoint.processor,
                requests[start : start + size],
                checkpoint.image_settings,
                **checkpoint.generation,
            )
            texts += checkpoint.processor.batch_decode(tokens, skip_special_tokens=True)
        return [text.strip() for text in texts]

    return {
        "plain loop": lambda requests: plain(requests, 1),
        "hf:": lambda requests: [reply.text for reply in complete_all(backend, requests)],
        "plain batched": lambda requests: plain(requests, batch_size),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="PHOTOS")
    parser.add_argument("part", choices=("questions", "captions"))
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--spec", help="default: `scaffold` for questions, `grounding_rows` for captions")
    parser.add_argument("--photos", type=int, help="in a round; default: 2 for questions, 16 for captions")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--skip", type=int, default=0, help="leave out the folder's first photos")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; set OMP_NUM_THREADS=1")
    args = parser.parse_args()
    clock = time.process_time if args.cpu_time else time.perf_counter
    asking = args.part == "questions"
    spec = args.spec or ("scaffold" if asking else "grounding_rows")
    count, rounds = args.photos or (2 if asking else 16), args.rounds
    photos = sorted(path for path in args.folder.glob("*") if path.suffix.lower() in SUFFIXES)[args.skip :]
    if len(photos) <= count * rounds:
        parser.error(f"{args.folder} must hold more than {count * rounds + args.skip} photos")

    lengths = {"min_new_tokens": CAPTION_TOKENS, "max_new_tokens": CAPTION_TOKENS}
    settings = {"max_new_tokens": 16} if asking else lengths
    backend = HFBackend(args.model, dtype=args.dtype, do_image_splitting=False, **settings)
    runs = contenders(backend, batch_size=32)
    # Warm up on another spec and photo, so that nothing which is timed lies in a cache.
    warm_up = compile_requests(args.part, "plain", photos[-1:], backend)[:1]
    for name in ("hf:", "plain loop"):
        runs[name](warm_up)

    seconds = dict.fromkeys(runs, 0.0)
    replies: dict[str, list[str]] = {name: [] for name in runs}
    for index in range(rounds):
        requests = compile_requests(args.part, spec, photos[index * count :][:count], backend)
        half = len(requests) // 2  # the plain loop runs on both sides of the others, which cancels a drift
        turns = [("hf:", requests), ("plain batched", requests)]
        for name, share in [("plain loop", requests[:half]), *turns, ("plain loop", requests[half:])]:
            start = clock()
            replies[name] += runs[name](share)
            seconds[name] += clock() - start

    total = len(replies["hf:"])
    print(f"{args.part}, {spec}: {total} requests on {count * rounds} photos, {backend.checkpoint.device}")
    print(json.dumps(backend.identity))
    for name, spent in seconds.items():
        same = sum(a == b for a, b in zip(replies[name], replies["plain loop"], strict=True))
        print(
            f"{name:14} {spent / total:6.2f} s a request   {spent / seconds['hf:']:5.2f} x the time of hf:"
            f"   {same} of {total} replies equal the plain loop's"
        )


if __name__ == "__main__":
    main()
