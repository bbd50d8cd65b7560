# The objects that name_things.py recognizes. Sizes are in meters:
#   box: its three sides, in any order
#   cylinder, cone: the largest diameter, then the height
#   sphere: the diameter
tissue box: {solid: box, size: [0.20, 0.14, 0.10]}
sugar box: {solid: box, size: [0.175, 0.089, 0.038]}
soup can: {solid: cylinder, size: [0.068, 0.101]}
tuna can: {solid: cylinder, size: [0.085, 0.033]}
coffee tin: {solid: cylinder, size: [0.09, 0.15]}
paper cup: {solid: cone, size: [0.08, 0.095]}
tennis ball: {solid: sphere, size: [0.066]}
grapefruit: {solid: sphere, size: [0.12]}
