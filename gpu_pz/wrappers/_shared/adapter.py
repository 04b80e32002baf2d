"""What every adapter has, whatever its library: a batch, the game's attributes and a picture."""

from typing import TYPE_CHECKING, Any

from gpu_pz import Env, TimeStep
from gpu_pz.wrappers._shared.attributes import WHERE_TO_LOOK, Attributes, refuse_deleted
from gpu_pz.wrappers._shared.display import Display


class Adapter:
    """Comes before the library's class among the bases. `__init__` calls `_show_attributes`."""

    batch: Env
    metadata: dict[str, Any]
    _attributes: Attributes
    _display: Display
    _game_names: frozenset[str] = frozenset()
    # Those that read as a method, as `state` does in PettingZoo, and can still be assigned.
    _method_names: frozenset[str] = frozenset()
    _deleted: frozenset[str] = frozenset()

    @property
    def render_mode(self) -> str | None:
        refuse_deleted("render_mode", self._deleted)
        return self._display.render_mode

    @render_mode.setter
    def render_mode(self, render_mode: str | None) -> None:
        self._display.change_mode(render_mode)

    @render_mode.deleter
    def render_mode(self) -> None:
        self._delete("render_mode")

    # Hidden from type checkers, which would take any name for an attribute.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in self._game_names:
                refuse_deleted(name, self._deleted)
                return self._attributes.get(name, self._attributes.members[name])
            try:
                return getattr(super(), "__getattr__", self.__getattribute__)(name)
            except AttributeError as error:
                if name.startswith("_") or name in own_names(type(self)):
                    raise
                raise AttributeError(f"{error}. {WHERE_TO_LOOK}") from None

        def __setattr__(self, name: str, value: Any) -> None:
            if name in self._game_names or (name in self._method_names and not callable(value)):
                self._attributes.set(name, self._attributes.members[name], value)
            else:
                super().__setattr__(name, value)
            if name in self._deleted:
                self._deleted -= {name}

    def __delattr__(self, name: str) -> None:
        if name in self._game_names:
            self._delete(name)
        else:
            super().__delattr__(name)

    def __dir__(self) -> list[str]:
        present = (name for name in self._game_names if self._attributes.members[name].read)
        return [*super().__dir__(), *present]

    def __getstate__(self) -> dict[str, Any]:
        self._settle()
        return {**vars(self), **self._marks()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._show_attributes()

    def _marks(self) -> dict[str, Any]:
        """What carries a user's own attributes of the game's objects into a copy."""
        return {"_marked_parts": self._attributes.marked_parts()}

    def _show_attributes(self) -> None:
        """The adapter's own names, and a subclass's, stay theirs."""
        own = vars(self)
        own.pop("_marked_parts", None)  # To unpickle them was to mark them.
        if "_attributes" not in own:
            self._attributes = Attributes(self.batch)
        declared = self._attributes.declared.keys()
        # Each game has its own name for the time limit.
        parameters = self.batch.params.keys() - own.keys() - {"time_limit"}
        self._game_names = frozenset((declared | parameters) - own_names(type(self)))
        self._method_names = frozenset(n for n in declared if callable(getattr(type(self), n, 0)))
        # Release 0.1.0 kept whatever was assigned, to no effect.
        for name in (*self._game_names, "render_mode"):
            own.pop(name, None)

    def _delete(self, name: str) -> None:
        getattr(self, name)  # Raises if it is not there.
        self._deleted |= {name}

    def _settle(self) -> None:
        if self._attributes.pending and self._attributes.settle() and self.batch.started:
            self._look_again()

    def _look_again(self) -> None:
        """Brings what the adapter keeps of the last step up to date with a changed attribute."""

    def _close(self) -> None:
        """The originals can be used again after `close`, so the batch stays."""
        self._display.close()
        if self.batch.started:
            self.batch.synchronize()


def own_names(adapter: type) -> frozenset[str]:
    annotated = (getattr(base, "__annotations__", ()) for base in adapter.__mro__)
    return frozenset(dir(adapter)).union(*annotated, ("agents", "device", "num_envs"))


def observe_into(batch: Env, out: TimeStep) -> None:
    """Renews the decision in `out`, and keeps the outcome of the step that led to it."""
    now = batch.observe()
    for name in ("obs", "global_state", "action_mask"):
        if (values := getattr(now, name)) is not None:
            getattr(out, name)[...] = values
    out.done[...] &= batch.finished
