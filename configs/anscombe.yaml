# Data: Anscombe (1973), as kept in R. Four sets give one line, and the checks tell them apart.
data: data/anscombe.csv
title: Anscombe’s four sets
sections: brief
parts:
  - {name: set1, title: Set 1, x: x1, y: y1}
  - {name: set2, title: Set 2, x: x2, y: y2}
  - {name: set3, title: Set 3, x: x3, y: y3}
  - {name: set4, title: Set 4, x: x4, y: y4}
output: ../output
