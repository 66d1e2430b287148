"""What scikit-learn expects of every model, without importing it."""

from dataclasses import dataclass, fields
from typing import Any, Generic, Self, TypeVar

from tnsearch.errors import InputError, unknown

State = TypeVar("State")


class NotFittedError(InputError, AttributeError):
    """As in scikit-learn, so that `hasattr(model, "order_")` tells whether a model is fitted."""


@dataclass(eq=False)
class Estimator(Generic[State]):
    """A model whose options are its dataclass fields, and which learns a `State`."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the options by name. `deep` is ignored, since no option is an estimator."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **options: Any) -> Self:
        """Set options by name, and return the model. Raises `InputError` for an unknown one."""
        for name in options.keys() - self.get_params().keys():
            raise unknown("option", name, self.get_params())
        vars(self).update(options)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def _holding(self, state: State) -> Self:
        self._fitted = state
        return self

    @property
    def _state(self) -> State:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted: call fit first")
        return self._fitted
