"""BEM (Bulian et al. 2022): a BERT classifier that says whether two answers to a question are equivalent."""

from typing import Any

from scaffoldlang.core.errors import InputError

_MAX_TOKENS = 512


class Bem:
    """Loads a `transformers` port of the model from a name or a folder."""

    def __init__(self, name: str) -> None:
        try:
            from transformers import AutoModelForSequenceClassification, AutoTokenizer
        except ImportError:
            raise InputError('--bem needs the `local` extra: pip install ".[local]" in the project') from None
        name = name.removeprefix("hf:")
        try:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model, loading = AutoModelForSequenceClassification.from_pretrained(
                name, trust_remote_code=False, output_loading_info=True
            )
        except (OSError, ValueError, ImportError) as error:
            raise InputError(f"--bem {name}: cannot load it ({str(error).partition(chr(10))[0]})") from None
        # A plain BERT would load with a random classifier and give scores that mean nothing.
        if loading["missing_keys"] or model.config.num_labels != 2 or self._tokenizer.sep_token_id is None:
            raise InputError(f"--bem {name}: not a trained BERT classifier with two classes")
        self._model = model.eval()

    def __call__(self, question: str, reference: str, candidate: str) -> float:
        """The probability that `candidate` is as good as `reference`."""
        import torch

        ids, segments = self.encode(question, reference, candidate)
        with torch.inference_mode():
            logits = self._model(
                input_ids=torch.tensor([ids]), token_type_ids=torch.tensor([segments])
            ).logits
        return float(logits[0].softmax(-1)[1])

    def encode(self, question: str, reference: str, candidate: str) -> tuple[list[int], list[int]]:
        """[CLS] candidate [SEP] reference [SEP] question [SEP]. With two segments, the last two join."""
        texts = [candidate, reference, question]
        parts = self._tokenizer(texts, add_special_tokens=False, split_special_tokens=True, verbose=False)
        first, second, third = parts["input_ids"]
        second, third = second[: _MAX_TOKENS // 4], third[: _MAX_TOKENS // 4]
        first = [self._tokenizer.cls_token_id, *first[: _MAX_TOKENS - 4 - len(second) - len(third)]]
        last = self._model.config.type_vocab_size - 1
        ids, segments = [], []
        for segment, part in enumerate((first, second, third)):
            ids += [*part, self._tokenizer.sep_token_id]
            segments += [min(segment, last)] * (len(part) + 1)
        return ids, segments
