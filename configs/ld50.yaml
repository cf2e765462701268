# Tobacco budworm moths, in batches of 20: from Collett (1991).
data: data/budworm.csv
x: log2(dose)
y: dead
model: {family: binomial, trials: total}
group: sex
columns:
  dose: {label: Dose, unit: µg}
  dead: {label: Dead}
  total: {label: Total}
derived:
  LD50: {x_at: 0.5}
  potency: LD50[F]/LD50[M]
title: Budworm deaths against dose
output: ../output
