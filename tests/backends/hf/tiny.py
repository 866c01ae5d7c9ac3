"""Tiny checkpoints with random weights, saved as real ones are, with each family's own processor."""

import torch
import transformers as tf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

QWEN_TOKENS = ["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
SMOL_TOKENS = ["<fake_token_around_image>", "<global-img>", "<end_of_utterance>", "<video>"]
GEMMA_TOKENS = {"boi_token": "<start_of_image>", "eoi_token": "<end_of_image>", "image_token": "<soft_image>"}
# Wide initial weights make every reply depend on every token and position of its prompt.
TEXT = {
    "vocab_size": 280,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 4096,
    "initializer_range": 0.3,
    "bos_token_id": 0,
    "eos_token_id": 1,
    "pad_token_id": 2,
}
VISION = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


def template(picture):
    return (
        "{% for m in messages %}{{ m.role }}: {% for part in m.content %}"
        "{% if part.type == 'image' %}" + picture + "{% else %}{{ part.text }}{% endif %}"
        "{% endfor %}</s>{% endfor %}{% if add_generation_prompt %}assistant:{% endif %}"
    )


def tokenizer(special, named=None):
    """One token for each byte. Like Llama's, it puts a start token before the text."""
    words = ["<s>", "</s>", "<pad>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    core = Tokenizer(models.BPE({word: index for index, word in enumerate(words)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.Fuse()  # one character a token, so equal texts mean equal tokens
    core.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    core.add_special_tokens(special)
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=core,
        bos_token="<s>",
        eos_token="</s>",
        pad_token="<pad>",
        extra_special_tokens=named,
    )


def qwen(config_class, processor_class, video_class, vision, patch=14):
    words = tokenizer(QWEN_TOKENS)
    start, end, image, video = words.convert_tokens_to_ids(QWEN_TOKENS)
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [4, 2, 2]}
    config = config_class(
        text_config={**TEXT, "head_dim": 16, "rope_parameters": rope},
        vision_config={"depth": 3, "num_heads": 2, "patch_size": patch, "initializer_range": 0.3, **vision},
        image_token_id=image,
        video_token_id=video,
        vision_start_token_id=start,
        vision_end_token_id=end,
    )
    areas = {"shortest_edge": 4 * (2 * patch) ** 2, "longest_edge": 60 * (2 * patch) ** 2}
    return config, processor_class(
        tf.Qwen2VLImageProcessor(size=areas, patch_size=patch),
        words,
        video_class(),
        chat_template=template("<|vision_start|><|image_pad|><|vision_end|>"),
    )


def qwen2_vl():
    vision = {"embed_dim": 32, "hidden_size": 64}
    return qwen(tf.Qwen2VLConfig, tf.Qwen2VLProcessor, tf.Qwen2VLVideoProcessor, vision)


def qwen2_5_vl():
    vision = {"hidden_size": 32, "intermediate_size": 32, "out_hidden_size": 64, "fullatt_block_indexes": [1]}
    return qwen(tf.Qwen2_5_VLConfig, tf.Qwen2_5_VLProcessor, tf.Qwen2VLVideoProcessor, vision)


def qwen3_vl():
    vision = {"hidden_size": 32, "intermediate_size": 32, "out_hidden_size": 64}
    vision["deepstack_visual_indexes"] = [0, 1]
    return qwen(tf.Qwen3VLConfig, tf.Qwen3VLProcessor, tf.Qwen3VLVideoProcessor, vision, patch=16)


def llava():
    words = tokenizer(["<image>"])
    config = tf.LlavaConfig(
        text_config=tf.LlamaConfig(**TEXT),
        vision_config=tf.CLIPVisionConfig(**VISION, image_size=84, patch_size=14),
        image_token_id=words.convert_tokens_to_ids("<image>"),
    )
    return config, tf.LlavaProcessor(
        tf.CLIPImageProcessor(size={"shortest_edge": 84}, crop_size={"height": 84, "width": 84}),
        words,
        patch_size=14,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=template("<image> "),
    )


def tiled(config_class, processor_class, image_class, *video):
    words = tokenizer(["<image>", *SMOL_TOKENS])
    config = config_class(
        text_config={**TEXT, "model_type": "llama"},
        vision_config={**VISION, "image_size": 64, "patch_size": 8},
        scale_factor=2,
        image_token_id=words.convert_tokens_to_ids("<image>"),
        pad_token_id=2,
    )
    images = image_class(size={"longest_edge": 128}, max_image_size={"longest_edge": 64})
    return config, processor_class(images, words, *video, image_seq_len=16, chat_template=template("<image>"))


def idefics3():
    return tiled(tf.Idefics3Config, tf.Idefics3Processor, tf.Idefics3ImageProcessor)


def smolvlm():
    return tiled(tf.SmolVLMConfig, tf.SmolVLMProcessor, tf.SmolVLMImageProcessor, tf.SmolVLMVideoProcessor())


def gemma3():
    """Not a family of the fast path: its picture tokens attend to later ones."""
    words = tokenizer(list(GEMMA_TOKENS.values()), GEMMA_TOKENS)
    config = tf.Gemma3Config(
        text_config={**TEXT, "head_dim": 16, "sliding_window": 32},
        vision_config={**VISION, "image_size": 56, "patch_size": 14},
        mm_tokens_per_image=4,
        boi_token_index=words.boi_token_id,
        eoi_token_index=words.eoi_token_id,
        image_token_index=words.image_token_id,
    )
    images = tf.Gemma3ImageProcessor(size={"height": 56, "width": 56})
    return config, tf.Gemma3Processor(images, words, template("<start_of_image>"), image_seq_length=4)


def save(family, folder, seed=0):
    config, processor = globals()[family]()
    torch.manual_seed(seed)
    model = tf.AutoModelForImageTextToText.from_config(config)
    # Many tokens end a reply, so that the rows of a batch finish at different steps.
    model.generation_config = tf.GenerationConfig(eos_token_id=[1, *range(10, 250, 16)], pad_token_id=2)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)
