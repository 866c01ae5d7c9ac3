import pytest

from tests.backends.hf.conftest import own_memos, tiny  # noqa: F401 (fixtures)


@pytest.fixture
def backend(tiny):  # noqa: F811
    """Gives a tiny model whose tokens decode to the text that they encode."""
    from tokenizers.decoders import ByteLevel

    def make(family="qwen2_5_vl", **settings):
        model = tiny(family, **settings)
        model.checkpoint.processor.tokenizer.backend_tokenizer.decoder = ByteLevel()
        return model

    return make


@pytest.fixture
def context(backend):
    import torch

    from scaffoldlang.compiler.spec import load
    from scaffoldlang.probes.context import ProbeContext
    from scaffoldlang.probes.options import ProbeOptions

    def make(family="qwen2_5_vl", spec="grounding_rows", **options):
        return ProbeContext(backend(family), load(spec), ProbeOptions(**{"n": 2, "objects": 5, **options}))

    with torch.inference_mode():
        yield make
