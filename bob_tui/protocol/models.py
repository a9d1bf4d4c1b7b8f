"""Choosing a model, and what fills its window."""

from bob_tui.protocol.base import ROOT_TASK, Frozen, Request


class ModelSource(Frozen, frozen=True):
    """A provider, or with an `address` a server of the user's.

    `key_source` says where its key was found. `needs` labels what it takes beside a key.
    """

    label: str
    provider: str = ""
    address: str = ""
    key_source: str = ""
    needs: dict[str, str] = {}

    @property
    def ready(self) -> bool:
        return bool(self.address or self.key_source)


class ModelOffer(Frozen, frozen=True):
    """An `address` of "" is the provider's own, and None is wherever the settings say.

    `prices` are dollars for a million tokens, in and out.
    """

    name: str
    address: str | None = None
    window: int = 0
    prices: tuple[float, float] | None = None


class ModelList(Frozen, frozen=True):
    """`problems` are those of servers that did not answer."""

    offers: tuple[ModelOffer, ...] = ()
    problems: tuple[str, ...] = ()


class ListSources(Request[tuple[ModelSource, ...]], frozen=True):
    """Those that are ready for use come first."""


class ListModels(Request[ModelList], frozen=True):
    """The models of one source, or else of all that are ready. `account` is what was just typed."""

    source: ModelSource | None = None
    account: dict[str, str] = {}


class TryModel(Request[None], frozen=True):
    """Makes one small request, and fails with what to do. Changes nothing."""

    offer: ModelOffer
    account: dict[str, str] = {}


class ChooseModel(Request[str], frozen=True):
    """Switches, saves the choice and the account, and answers with what was done."""

    offer: ModelOffer
    account: dict[str, str] = {}
    light: bool = False


class ChooseEffort(Request[None], frozen=True):
    effort: str


class ContextUse(Frozen, frozen=True):
    """`sources` are in tokens. `counted` says that their sum rests on the provider's own count."""

    model: str
    window: int
    compacts_at: int
    sources: dict[str, int]
    counted: bool = False


class DescribeContext(Request[ContextUse], frozen=True):
    task: str = ROOT_TASK


class Compact(Request[None], frozen=True):
    """Starts a turn that compacts. `focus` says what the summary should attend to."""

    task: str = ROOT_TASK
    focus: str = ""
