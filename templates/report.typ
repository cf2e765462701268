// Typst sets the report with the look of report.css. The text and the style come as JSON from writers/typst_page.py.
#let report = json(bytes(sys.inputs.data))
#let look = report.style
#let (ink, blue, grey, rust) = (look.text_colour, look.accent_colour, look.muted_colour, look.alert_colour).map(rgb)
#let em = look.body_size * 1pt
#let is-english = report.language == "en"

// Return the text edges for this line height, with the spare room half above and half below, as in CSS.
#let spaced(height) = (top-edge: (height / 2 + 0.262) * 1em, bottom-edge: (0.262 - height / 2) * 1em)
#let drawing(it, ..size) = image(bytes(it.svg), format: "svg", alt: it.alt, ..size)
#let script(shift, body) = box(text(size: look.script_size * 1em, baseline: shift, top-edge: 0pt, bottom-edge: 0pt, body))

#let styles = (
  italic: emph,
  bold: strong,
  sub: body => script(0.28em, body),
  sup: body => script(-0.5em, body),
)

#let inline(pieces) = if type(pieces) == str { pieces } else {
  []
  for piece in pieces {
    if type(piece) == str {
      piece
    } else if "whole" in piece {
      box(piece.whole)
    } else if "break" in piece {
      h(0.001pt)
    } else if "svg" in piece {
      box(baseline: piece.depth * 1em, drawing(piece, width: piece.width * 1em))
    } else {
      let body = inline(piece.body)
      for (style, target) in piece.styles.pairs().rev() {
        if style == "link" {
          body = link(target, text(blue, underline(body)))
        } else if style in styles {
          body = styles.at(style)(body)
        }
      }
      body
    }
  }
}

// Draw the user's picture at its own size, or as near to that size as there is room for.
#let fitted(it, width, height, may-grow: false) = context {
  let size = measure(drawing(it))
  let scale = calc.min(width / size.width, height / size.height)
  drawing(it, width: size.width * if may-grow { scale } else { calc.min(1, scale) })
}

// Keep the body on one page, if a page can hold it. Measuring is slow, so a short body is assumed to fit.
#let unbroken(is-short, body, ..style) = if is-short { block(width: 100%, breakable: false, ..style, body) } else {
  context block(width: 100%, breakable: measure(body, width: 450pt).height > 600pt, ..style, body)
}

#let note(it) = par(text(look.note_size * em, rgb(look.note_colour), inline(it)))
#let caption(it) = par(text(look.table_size * em, ..spaced(1.25), inline(it)))
#let colour(verdict) = (ok: blue, pass: blue, unknown: grey).at(verdict, default: rust)
#let weight(verdict) = if colour(verdict) == rust { "bold" } else { "regular" }

#let fraction(above, below) = box(baseline: 50% - 0.23em, grid(
  align: center,
  inset: (x: 0.2em, y: 0.12em),
  inline(above), grid.hline(stroke: 0.5pt + ink), inline(below),
))

#let answer(it) = unbroken(
  it.is_short,
  below: 0.7 * em,
  inset: (left: 2.5pt + 0.8 * em, right: 0.8 * em, y: 0.5 * em),
  fill: rgb(look.answer_background),
  stroke: (left: 2.5pt + blue),
  outset: (left: -1.25pt),
  {
    set par(spacing: 0.2 * em)
    for (result, detail) in it.results {
      if it.results.len() > 2 {
        par(text(1.08em, ..spaced(1.25), strong(inline(result)) + h(0.5em)) + " " + text(look.detail_size * 1em, inline(detail)))
      } else {
        let rest = if detail != () { linebreak() + inline(detail) }
        par(text(look.answer_size * 1em, ..spaced(1.25), strong(inline(result))) + rest)
      }
    }
    if it.note != () { note(it.note) }
  },
)

#let status(it) = {
  set text(1.1 * em, colour(it.verdict), weight: weight(it.verdict))
  let badge = text(1.15em, weight: "bold", it.badge + h(0.6em))
  let (inset, stroke) = ((x: 0.7em + 1.2pt, y: 0.3em + 1.2pt), 1.2pt + colour(it.verdict))
  block(width: 100%, below: 0.55em, inset: inset, outset: -0.6pt, stroke: stroke, par(badge + " " + inline(it.text)))
}

#let verdicts(it) = block(below: 0.74 * em, {
  set text(look.verdict_size * em)
  let indent = if is-english { 6em } else { 7.6em }
  for each in it.findings {
    let badge = box(width: indent, text(colour(each.verdict), weight: weight(each.verdict), each.badge))
    unbroken(each.is_short, spacing: 0.2em, par(hanging-indent: indent, badge + inline(each.text)))
  }
})

#let tabulated(piece, footnote) = {
  // Most cells are bare text, which takes its column's margins; that is far quicker than a cell of its own.
  let cell(it) = if type(it) == str { it } else {
    table.cell(inset: (right: it.right * 1em), inline(it.body))
  }
  let heading(it) = table.cell(align: bottom, inset: (right: it.right * 1em, top: 0.25em + 0.4pt), inline(it.body))
  let rule(thickness) = table.hline(stroke: thickness * 1pt + ink)
  let (head, ..rows) = piece.rows
  set text(piece.size * 1pt, ..spaced(1.2))
  set table.cell(breakable: piece.has_long_cell)
  table(
    columns: piece.widths.map(width => width * 1fr),
    align: piece.numeric.map(is-numeric => top + if is-numeric { right } else { left }),
    inset: piece.margins.map(((left, right)) => (left: left * 1em, right: right * 1em, y: 0.14em)),
    stroke: none,
    table.header(rule(look.thick_rule), ..head.map(heading), rule(look.thin_rule)),
    ..rows.join(default: ()).map(cell),
    rule(look.thick_rule),
    // As a footer, the note never starts a page alone.
    ..if footnote != () {
      let body = text(..spaced(1.32), note(footnote))
      let across = table.cell(colspan: head.len(), align: left, inset: (top: 0.4em, rest: 0pt), body)
      (table.footer(repeat: false, across),)
    },
  )
}

#let blocks(all, gap: 0.55 * em) = for it in all {
  let passage = block.with(width: 100%, above: 0pt, below: gap, sticky: it.sticky)
  let apart = (above: 0.7 * em, below: 0.9 * em, sticky: it.sticky)
  if it.kind == "body" {
    passage(par(inline(it.text)))
  } else if it.kind == "note" {
    passage(below: look.note_size * gap, note(it.text))
  } else if it.kind == "quote" {
    passage(inset: (left: 0.9em + 1.5pt), outset: (left: -0.75pt), stroke: (left: 1.5pt + rgb(look.quote_colour)), {
      par(text(look.quote_size * 1em, inline(it.text)))
    })
  } else if it.kind == "heading" {
    heading(level: calc.max(4, it.level), bookmarked: false, inline(it.text))
  } else if it.kind == "equation" {
    passage(above: 0.45 * em, below: 0.45 * em, align(center, par({
      for part in it.parts { if "text" in part { inline(part.text) } else { fraction(..part.fraction) } }
    })))
  } else if it.kind == "code" {
    set text(look.code_size * em)
    passage(below: 0.6em, inset: (x: 0.8em, y: 0.3em), fill: rgb(look.code_background), par(inline(it.text)))
  } else if it.kind == "bullets" {
    let items = it.items.map(item => [] + blocks(item, gap: 0.2 * em))
    passage(below: 0.55 * em, if it.start == none { list(..items) } else { enum(start: it.start, ..items) })
  } else if it.kind == "answer" {
    answer(it)
  } else if it.kind == "status" {
    status(it)
  } else if it.kind == "verdicts" {
    verdicts(it)
  } else if it.kind == "table" {
    let holder = if it.is_long { block } else { unbroken.with(it.is_short) }
    holder(..apart, {
      block(sticky: true, below: 0.31 * em + 0.4pt, caption(it.caption))
      for (at, piece) in it.pieces.enumerate(start: 1) {
        let footnote = if at == it.pieces.len() { it.note } else { () }
        block(above: if at > 1 { 0.6 * em } else { 0pt }, tabulated(piece, footnote))
      }
    })
  } else if it.kind == "figure" {
    unbroken(it.is_short, ..apart, {
      let picture = if "width" in it { drawing(it, width: it.width * 1pt) } else {
        fitted(it, look.text_width * 1pt, look.max_picture_height * em, may-grow: it.may_grow)
      }
      block(width: 100%, below: 0.25 * em, align(center, picture))
      caption(it.caption)
    })
  } else {
    panic("no way to set a block of kind " + it.kind)
  }
}

#let section(it) = {
  let body = {
    if it.title != none { heading(level: it.level, inline(it.title)) }
    blocks(it.blocks)
  }
  if it.is_whole { unbroken(it.is_short, above: 1.32 * em, body) } else { body }
  for each in it.sections { section(each) }
}

#set document(title: report.title, author: report.authors, keywords: report.marker)
#set text(em, ink, font: "Report Serif", lang: report.language, region: report.region, ..spaced(1.32))
#set text(hyphenate: false, costs: (runt: 0%), overhang: false)
#set par(leading: 0pt, spacing: 0pt, linebreaks: "simple")
#set block(spacing: 0pt)
#set list(indent: 21pt, body-indent: 5pt, spacing: 0.2 * em, marker: "•")
#set enum(indent: 18pt, body-indent: 4pt, spacing: 0.2 * em)
#set underline(offset: 0.1em, stroke: 0.5pt)
#set page(
  paper: if report.paper == "letter" { "us-letter" } else { "a4" },
  margin: (top: 58pt, bottom: 56pt, x: if report.paper == "letter" { 71pt } else { 62.5pt }),
  header-ascent: 0pt,
  footer-descent: 0pt,
  header: context if here().page() > 1 { align(horizon, text(look.header_size * 1pt, grey, report.running)) },
  footer: context align(center + horizon, text(look.header_size * 1pt, grey, {
    let counts = (page: here().page(), pages: counter(page).final().first())
    for piece in report.numbering { if piece in counts { str(counts.at(piece)) } else { piece.slice(1) } }
  })),
)

#show heading: it => {
  let levels = ((look.title_size, ink), (look.section_size, blue), (look.subsection_size, blue))
  let (size, fill) = levels.at(it.level - 1, default: (1, ink))
  set text(size * em, fill, weight: "bold", ..spaced(if it.level == 1 { 1.15 } else { 1.2 }))
  block(sticky: true, above: 1.1em, below: if it.level == 1 { 0.15em } else { 0.35em }, it.body)
}

#v(-12pt)
#block(below: 0.8 * em, {
  let title = heading(level: 1, inline(report.heading)) + par(text(grey, inline(report.byline)))
  if report.logo == none { title } else {
    grid(columns: (1fr, auto), gutter: em, title, fitted(report.logo, 141pt, look.logo_height * em, may-grow: true))
  }
})
#for each in report.sections { section(each) }
