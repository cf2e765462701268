# Simulated data. A whole write-up: two parts, its own text and a logo.
title: The stiffness of a spring, two ways (simulated data)
author: A. Student
sections: brief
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
      m0: intercept/slope
derived:
  ratio: {formula: dynamic.k/static.k, accepted: 1}
text:
  introduction: spring/introduction.md
  method: |
    1. Hang each load $F$ from the spring, and read the extension $d$.
    2. Set each mass $m$ oscillating, and time the period $T$.
  discussion: |
    Both lines describe their data closely, with $R^2$ = {static.r_squared} and {dynamic.r_squared}.
    The oscillation’s intercept, {dynamic.intercept} ± {dynamic.intercept.se} {dynamic.intercept.unit},
    gives the spring’s own moving mass: $m_0$ = {dynamic.m0} ± {dynamic.m0.se} {dynamic.m0.unit}.
  conclusion: >
    Stretching gives $k$ = {static.k} ± {static.k.se} {static.k.unit}, and oscillation
    {dynamic.k} ± {dynamic.k.se} {dynamic.k.unit}.
    Their ratio has a 95% interval of {ratio.lower} to {ratio.upper}.
output:
  directory: ../output
  formats: [html, pdf, json, docx, tex]
  logo: spring/logo.svg
