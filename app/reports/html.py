"""A report as one HTML file that needs nothing else: no script, font or picture from elsewhere."""

from importlib.resources import files

from . import charts
from .document import Document, Plot


def _legend(plot: Plot) -> dict[str, int]:
    return {series.name: series.ink % charts.INKS for series in plot.series if series.name}


def html_text(document: Document) -> str:
    import jinja2  # only a report needs it

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string((files(__package__) / "report.html").read_text(encoding="utf-8"))
    return template.render(document=document, charts=charts, legend=_legend, kind=lambda x: type(x).__name__)
