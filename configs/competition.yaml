# Simulated data.
data: data/competition.csv
x: [Substrate, Inhibitor]
y: Rate
group: Inhibitor
model:
  type: formula
  formula: Vmax*Substrate/(Km*(1 + Inhibitor/Ki) + Substrate)
  start: {Vmax: 50, Km: 2, Ki: 5}
  shared: [Vmax, Km, Ki]
title: Competitive inhibition (simulated data)
sections: brief
output: ../output
