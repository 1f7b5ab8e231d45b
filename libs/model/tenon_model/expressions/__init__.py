"""CEL expressions: parsed for every item, and evaluated for records and seeds."""

from tenon_model.expressions.evaluation import ExpressionError
from tenon_model.expressions.program import Program, compiled
from tenon_model.expressions.syntax import record_fields, source_of, syntax_error

__all__ = ["ExpressionError", "Program", "compiled", "record_fields", "source_of", "syntax_error"]
