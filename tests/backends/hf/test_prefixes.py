import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

from scaffoldlang.backends.hf.prefixes import PrefixTree  # noqa: E402

pytestmark = pytest.mark.model


def states_of(keys):
    """Like real states, each depends on all the tokens before it."""
    return torch.tensor([hash(keys[: end + 1]) for end in range(len(keys))]).reshape(-1, 1)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=8).map(tuple), max_size=25), st.integers(0, 200)
)
def test_the_tree_gives_back_what_it_was_given_within_its_bound(sequences, capacity):
    tree = PrefixTree(capacity)
    for keys in sequences:
        tree.add(keys, states_of(keys)[tree.known(keys) // 2 :])
        assert torch.equal(torch.cat(tree.states(keys)), states_of(keys))
        tree.trim()
        held = {other[: end + 1] for other in sequences for end in range(tree.known(other))}
        assert tree.nbytes == 8 * len(held) <= capacity
        assert tree.known(keys) == len(keys) or 8 * len(keys) > capacity
