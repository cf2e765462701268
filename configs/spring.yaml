# Made-up data. A whole write-up: two parts, its own text, a logo and a template block.
title: The stiffness of a spring, two ways (made-up data)
sections: [summary, parameters]
parts:
  - name: static
    title: Stretching under load
    data: data/spring-static.csv
    x: F
    y: d
    derived:
      k: 1/slope
  - name: dynamic
    title: Oscillation
    data: data/spring-dynamic.csv
    x: m
    y: T^2
    derived:
      k: {formula: 4*pi^2/slope, unit: N/m}
derived:
  ratio: {formula: dynamic.k/static.k, accepted: 1}
text:
  introduction: spring/introduction.md
  method: |
    1. Hang each load $F$ from the spring, and read the extension $d$.
    2. Set each mass $m$ oscillating, and time the period $T$.
  conclusion: >
    Stretching gives $k$ = {static.k} ± {static.k.se} {static.k.unit}, and oscillation
    {dynamic.k} ± {dynamic.k.se} {dynamic.k.unit}. Their ratio lies between {ratio.lower} and {ratio.upper}.
output:
  directory: ../output
  formats: [html, pdf, json, docx, tex]
  logo: spring/logo.svg
  template: spring
