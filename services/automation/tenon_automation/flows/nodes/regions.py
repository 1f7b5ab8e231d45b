"""The nodes that run other nodes or flows. Each is executed again whenever what it began has ended."""

from typing import Any, Final

from tenon_automation.flows.failures import FlowError, NodeError
from tenon_automation.flows.steps import CallFlow, Done, Enter, NodeType, Step
from tenon_automation.flows.templates import TOKEN
from tenon_model import limits
from tenon_model.jsontext import Document


def _loop(step: Step) -> Done | Enter:
    most = min(step.config.get("maxIterations") or limits.LOOP_ITEMS, limits.LOOP_ITEMS)
    has_body = bool(step.config.get("body"))
    if (index := _next_item(step, most)) is None:
        return Done({"iterations": len(step.visit.memo["items"])}, ends_path=not has_body)
    return Enter("body" if has_body else None, "loop-body", index)


def _map(step: Step) -> Done | CallFlow:
    name, memo = step.required("flowName"), step.visit.memo
    results = memo.setdefault("results", [])
    if step.visit.returned is not None:
        results.append(step.visit.returned)
        step.visit.returned = None
    memo["next"] = len(results)  # so that a retry calls the same item again
    if (index := _next_item(step, limits.MAP_ITEMS)) is None:
        step.assign(step.config.get("outputVariable"), results)
        return Done({"results": results, "count": len(results)})
    if isinstance(item := memo["items"][index], dict) and item.get("id") is not None:
        return CallFlow(name, _inputs(step), item, step.config.get("itemObject") or "")
    return CallFlow(name, _inputs(step), step.activation.record, step.activation.trigger.object)


def _subflow(step: Step) -> Done | CallFlow:
    if (output := step.visit.returned) is None:
        return CallFlow(
            step.required("flowName"), _inputs(step), step.activation.record, step.activation.trigger.object
        )
    step.assign(step.config.get("outputVariable"), output)
    return Done({"output": output})


def _parallel(step: Step) -> Done | Enter:
    count, index = len(step.required("branches")), step.visit.memo.get("next", 0)
    step.visit.memo["next"] = index + 1
    return Enter(str(index), "parallel-branch") if index < count else Done({"branches": count})


def _try_catch(step: Step) -> Done | Enter:
    visit, memo = step.visit, step.visit.memo
    step.required("try")
    if not memo:
        memo["tried"] = True
        return Enter("try", "try", retry_policy=step.config.get("retry"), catches=bool(step.config.get("catch")))
    if visit.caught:
        memo["error"] = visit.caught["message"]
        step.assign(step.config.get("errorVariable") or "$error", visit.caught)
        return Enter("catch", "catch")
    return Done({"attempts": visit.retries + 1, "caught": "error" in memo, "error": memo.get("error")})


def _next_item(step: Step, most: int) -> int | None:
    """Binds the next item, and returns its index. The collection is taken once, at the first."""
    memo = step.visit.memo
    if "items" not in memo:
        memo["items"] = _collection(step, most)
    if (index := int(memo.get("next", 0))) >= len(memo["items"]):
        return None
    memo["next"] = index + 1
    step.activation.variables[step.config.get("iteratorVariable") or "item"] = memo["items"][index]
    step.assign(step.config.get("indexVariable"), index)
    return index


def _collection(step: Step, most: int) -> list[Any]:
    named = step.required("collection")
    items = step.render(f"{{{named}}}" if isinstance(named, str) and not TOKEN.search(named) else named)
    if not isinstance(items, list):
        raise NodeError("Its `collection` is not a list.")
    if len(items) > most:
        raise NodeError(f"Its `collection` has {len(items):,} items, and the limit is {most:,}.")
    return items


def _inputs(step: Step) -> Document:
    if not isinstance(inputs := step.render(step.config.get("input") or {}), dict):
        raise FlowError("Its `input` must be an object.")
    return inputs


TYPES: Final = {
    "loop": NodeType("Loop", "logic", _loop, repeatable=True),
    "map": NodeType("Map", "logic", _map, repeatable=True),
    "subflow": NodeType("Subflow", "logic", _subflow, repeatable=True),
    "parallel": NodeType("Parallel", "logic", _parallel, repeatable=True),
    "try_catch": NodeType("Try and catch", "logic", _try_catch, repeatable=True),
}
