"""Give the names in a config and its results the form that the page prints. A label in the config always wins."""

import re
from collections.abc import Iterable, Mapping

from ...analysis.results import Comparison, PartResults
from ...config.schema import Config
from ...data.variables import Variable
from ...document.inline import italic
from ...document.language import tr, tr_noop
from ...document.typography import Named, in_words, named, subscript, symbol_of, typeset, typeset_label
from ...errors import ReportError, at_key
from ...expressions.syntax import parse
from .checks import CHECK_WORDS
from .wording import capital

# These label the parameters that reportgen names, and the values that its preset curves quote.
_ESTIMATES = {
    "slope": tr_noop("Slope"),
    "intercept": tr_noop("Intercept"),
    "amplitude": tr_noop("Amplitude"),
    "rate": tr_noop("Rate"),
    "offset": tr_noop("Offset"),
    "fast": tr_noop("Fast amplitude"),
    "slow": tr_noop("Slow amplitude"),
    "plateau": tr_noop("Plateau"),
    "midpoint": tr_noop("Midpoint"),
    "scale": tr_noop("Scale"),
    "exponent": tr_noop("Exponent"),
    "bottom": tr_noop("Bottom"),
    "top": tr_noop("Top"),
    "hill": tr_noop("Hill slope"),
    "asymmetry": tr_noop("Asymmetry"),
    "height": tr_noop("Height"),
    "center": tr_noop("Centre"),
    "width": tr_noop("Width"),
    "fwhm": tr_noop("FWHM"),
    "frequency": tr_noop("Frequency"),
    "phase": tr_noop("Phase"),
    "level": tr_noop("Level"),
    "knot": tr_noop("Break point"),
    "half_life": tr_noop("Half-life"),
    "half_life_fast": tr_noop("Fast half-life"),
    "half_life_slow": tr_noop("Slow half-life"),
    "half_time": tr_noop("Half time"),
    "doubling_time": tr_noop("Doubling time"),
    "initial_rate": tr_noop("Initial rate"),
    "quality_factor": tr_noop("Quality factor"),
    "doubling_time_fast": tr_noop("Fast doubling time"),
    "doubling_time_slow": tr_noop("Slow doubling time"),
    "steepest_slope": tr_noop("Steepest slope"),
    "factor_per_doubling": tr_noop("Factor per doubling"),
    "efficiency": tr_noop("Efficiency"),
    "span": tr_noop("Span"),
    "area": tr_noop("Area"),
    "counts": tr_noop("Counts in the peak"),
    "bin_width": tr_noop("Bin width"),
    "period": tr_noop("Period"),
    "slope_change": tr_noop("Change of slope"),
    "optimum": tr_noop("Optimum"),
    "standard_addition": tr_noop("Amount in the sample"),
    "fit": tr_noop("The fit"),
}
_STATISTICS = {
    "df": tr_noop("df"),
    "r_squared": "*R*²",
    "adj_r_squared": tr_noop("Adjusted *R*²"),
    "s_squared": "*s*²",
    "s_squared_lower": tr_noop("Lower limit of *s*²"),
    "s_squared_upper": tr_noop("Upper limit of *s*²"),
    "rss": tr_noop("RSS"),
    "sst": tr_noop("SST"),
    "aic": "AIC",
    "bic": "BIC",
    "f": "*F*",
    "f_df": tr_noop("df of *F*"),
    "f_p_value": tr_noop("*p* of *F*"),
    "chi_square": "*χ*²",
    "chi_square_p_value": tr_noop("*p* of *χ*²"),
    "deviance": tr_noop("Deviance"),
    "null_deviance": tr_noop("Null deviance"),
    "null_p_value": tr_noop("*p* against a constant"),
    "pearson_chi_square": tr_noop("Pearson’s *χ*²"),
    "dispersion": tr_noop("Dispersion"),
    "rows_set_aside": tr_noop("Points set aside"),
    "subjects": tr_noop("Subjects"),
    "cusum": tr_noop("Largest cusum"),
    "cusum_p_value": tr_noop("*p* of the cusum"),
    "concerns": tr_noop("Concerns"),
    "verdict": tr_noop("Verdict"),
    "sharing.p_value": tr_noop("*p* of the sharing"),
    "rows_left_out": tr_noop("Points left out"),
    "age_hours": tr_noop("Age of the data in hours"),
}
_FIELDS = {
    "se": tr_noop("SE of {name}"),
    "lower": tr_noop("Lower limit of {name}"),
    "upper": tr_noop("Upper limit of {name}"),
    "p_value": tr_noop("*p* of {name}"),
}
_SUBSCRIPTED = re.compile(r"(K)([a-z])|(E)(a)|(k)(B)|(T)([mcg])|([A-Za-z])(max|min|cat|obs|app|eq)")


def _spelt(name: str) -> str:
    """Typeset a name as a symbol if it is one, or else as words."""
    if found := _SUBSCRIPTED.fullmatch(name):
        letter, index = filter(None, found.groups())
        return italic(letter) + subscript(index)
    words = in_words(name)
    return symbol_of(name) or (capital(words) if words.partition(" ")[0].islower() and len(words) > 2 else words)


class Names:
    """A Names gives the printed form of each parameter, column, result and formula under one config."""

    def __init__(
        self,
        config: Config,
        of_model: Mapping[str, str] = {},
        of_analyses: Mapping[str, str] = {},
        parts: Mapping[str, "Names"] = {},
    ) -> None:
        """Take the labels that the model and the analyses give their results, and the Names of each part."""
        self.statistics = {**_STATISTICS, **of_analyses}
        self.parts, self.user_defined = parts, {*config.derived, *config.constants}
        self._derived, self._terms = {*config.derived}, {*config.x} - {*config.parameters}
        self.user_defined |= {*config.model.start} if config.model.formula else set()
        self.labels, self.columns = dict(of_model), dict[str, str]()
        for key in ("parameters", "constants", "derived"):
            for name, keys in getattr(config, key).items():
                with at_key(key, name, "label"):
                    self.labels |= {name: typeset_label(keys.label)} if keys.label else {}
        self._declared: dict[str, str] = {}
        for name, keys in config.columns.items():
            with at_key("columns", name, "label"):
                self._declared[keys.label] = self.columns[name] = typeset_label(keys.label) or self.column(name)

    def of(self, name: str) -> Named:
        """Return the printed name of a parameter, a derived value or a constant."""
        if name in self.labels:
            return named(self.labels[name], name)
        stem, number = re.findall(r"(?s)(.*?)([0-9]*)$", name)[0]
        # A user's derived `half_life` takes the built-in, translated label; but their `fast` need not be an amplitude.
        is_same_word = name in self._derived and _ESTIMATES.get(stem, "").lower().replace("-", " ") == in_words(stem)
        is_built_in = stem in _ESTIMATES and (name not in self.user_defined or is_same_word)
        return named(tr(_ESTIMATES[stem]) + (number and subscript(number)) if is_built_in else _spelt(name), name)

    def column(self, label: str) -> str:
        """Return a column's printed name, given its label in the config or else its name in the file."""
        # In a file, these are more often a unit or a code than a Greek letter.
        is_word = label in ("psi", "pi", "xi", "chi", "Pi", "Delta", "Gamma", "Omega", "Sigma")
        return self._declared.get(label) or (None if is_word else symbol_of(label)) or in_words(label)

    def result(self, name: str, is_statistic: bool | None = None) -> Named:
        """Return the printed name of anything that a limit may name, such as `static.slope[After].se`."""
        return named(self._result(name, is_statistic), name)

    def _result(self, name: str, is_statistic: bool | None) -> str:
        part, _, rest = name.partition(".")
        if name in self.labels:
            return self.labels[name]
        if rest and part in self.parts:
            return f"{self.parts[part].result(rest, is_statistic)} ({in_words(part)})"
        base, _, field = name.rpartition(".")
        if base and field in _FIELDS and name not in self.statistics:
            return tr(_FIELDS[field], name=self.result(base, is_statistic))
        if re.search(r"\S [-/] \S", name) and name not in self.user_defined and part != "unknowns":  # of two levels
            return name.replace(" - ", " − ")
        if part == "optimum" and rest:
            return tr("{x} at the optimum", x=self.column(rest))
        if part == "unknowns" and rest:
            return re.sub(r"\[(.*)\]$", r" (\1)", rest)
        if found := re.fullmatch(r"(.+)\[(.*)\]", name):
            return f"{self.result(found[1], is_statistic)} ({found[2]})"
        if part == "checks" and rest in CHECK_WORDS:
            return tr(CHECK_WORDS[rest].name)
        if name.startswith("agreement.percent."):
            return self.result(name.replace("percent.", "", 1))  # only its unit differs from the absolute one's
        short = name.removeprefix("fit.")
        if short != name and short in self.user_defined and short not in self.statistics:  # a clash of names
            return tr("{name} of the fit", name=_spelt(short))
        is_users = name in self.user_defined if is_statistic is None or "." in name else not is_statistic
        return tr(self.statistics[short]) if short in self.statistics and not is_users else self.of(short)

    def formula(self, text: str, unit: str = "") -> str:
        """Typeset a formula of results and constants, such as a derived value or a limit."""
        return typeset(text, lambda name: italic("π") if name == "pi" else self.result(name), unit)

    def of_columns(self, text: str) -> str:
        """Typeset an expression of the data's columns, such as `where` or `weights`."""
        return typeset(text, self._in_data)

    def _in_data(self, name: str) -> str:
        if name in self.user_defined:
            return self.of(name)
        symbols = {"pi": italic("π"), "fitted": italic("ŷ")}
        return self.columns.get(name) or symbols.get(name) or self.column(name)

    def of_any(self, text: str) -> str:
        """Typeset text that may name a parameter, a constant or a column, or be an expression of columns."""
        if text in self.user_defined or (text in self.labels and text not in self._terms):
            return self.of(text)
        try:
            parse(text)
        except ReportError:
            return self.columns.get(text) or text
        return self.of_columns(text)

    def relabel(self, part: PartResults) -> None:
        """Replace each variable's label, which error messages use, with its printed form."""
        variables = {id(each): each for each in _variables(part)}.values()
        printed: dict[str, str] = {name: self.of(name) for name in part.constants}
        printed |= {each.label: self.column(each.label) for each in variables if each.is_bare}
        for each in variables:
            each.label = printed[each.label] if each.is_bare else self._compound(each.label, printed)

    def _compound(self, label: str, printed: Mapping[str, str]) -> str:
        """Typeset a label that is made of other labels: an expression, or words such as `P(result = pass)`."""
        parts = sorted(printed, key=len, reverse=True)
        pattern = re.compile(rf'"[^"]*"|(?<!\w)({"|".join(map(re.escape, parts))})(?![^\W²³]|\()')
        expression = pattern.sub(lambda found: f"`{parts.index(found[1])}`" if found[1] else found[0], label)
        try:
            parse(expression)
        except ReportError:
            return pattern.sub(lambda found: printed.get(found[1], found[0]), label)
        return typeset(expression, lambda name: printed[parts[int(name)]] if name.isdecimal() else self.column(name))


def _variables(part: PartResults) -> Iterable[Variable]:
    compared = (each.fit for found in part.records(Comparison).values() for each in found.models)
    for frame in (part.frame, *(fit.frame for fit in (*(each.fit for each in part.results), *compared))):
        yield from frame.spec.variables
