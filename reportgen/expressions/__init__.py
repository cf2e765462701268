"""The one expression language. It has its own parser and evaluator, so it can never run Python."""
