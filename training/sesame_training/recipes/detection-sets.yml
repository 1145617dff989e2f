# Public detection sets that the namer is fitted on. Check each out, at its commit, as DATA/sets/NAME.
#
#   most:     how many of its photos are used, chosen by a hash of their names
#   asked:    the most true questions of a photo; 3 unless given
#   classes:  each label's wordings. A photo that lacks every label of a wording is taken to lack it.
#   sparse:   wordings that its labellers often left out, which are never taken to be absent,
#             and whose unlabelled boxes are not taken to be wrong
flat:
  source: https://github.com/Cartucho/mAP/tree/3605865a3508
  licence: Apache-2.0
  photos: input/images-optional/*.jpg
  labels: input/ground-truth/*.txt
  most: 85
  asked: 8
  classes:
    backpack: [backpack]
    bed: [bed]
    book: [book]
    bookcase: [bookcase]
    bottle: [bottle]
    bowl: [bowl]
    cabinetry: [cabinet]
    chair: [chair]
    coffeetable: [coffee table]
    countertop: [countertop, worktop]
    cup: [cup]
    diningtable: [dining table]
    doll: [doll]
    door: [door]
    heater: [radiator]
    nightstand: [nightstand]
    person: [person]
    pictureframe: [picture frame]
    pillow: [pillow, cushion]
    pottedplant: [potted plant]
    remote: [remote control]
    shelf: [shelf]
    sink: [sink]
    sofa: [sofa]
    tap: [tap, faucet]
    tincan: [can]
    tvmonitor: [tv]
    vase: [vase]
    wastecontainer: [trash can]
    windowblind: [blinds]
  sparse: [cabinet, door, shelf, countertop, worktop, dining table, book, chair]
indoors:
  source: https://github.com/TAUscience/indoor-objects-detection/tree/085673d1e786
  licence: not stated for the labels; the photos seem to be of NYU Depth v2, for research
  photos: data/test/images/*.png
  labels: data/test/labels/*.txt
  most: 107
  classes:
    0: [door]
    1: [cabinet door]
    2: [fridge door]
    3: [window]
    4: [chair]
    5: [table]
    7: [couch, sofa]
    8: [door]
  sparse: [door, cabinet door, window, chair, table]
doors:
  source: https://github.com/MiguelARD/DoorDetect-Dataset/tree/1db107fe1b80
  licence: not stated for the labels; the photos are of Open Images, CC BY 2.0
  photos: images/????????????????.jpg
  labels: labels/*.txt
  most: 160
  classes:
    0: [door]
    1: [handle]
    2: [cabinet door]
    3: [fridge door]
  sparse: [door, cabinet door]
kitchenware:
  source: https://github.com/Arka-h/pot-curtain-toaster-object-detection-classes-dataset/tree/b9ceea73aa12
  licence: CC BY 4.0
  photos: valid/*.jpg
  labels: valid/*.txt
  most: 60
  classes:
    0: [curtain]
    1: [pot]
    2: [toaster]
  sparse: [pot]
groceries:
  source: https://github.com/josh-rdc/grocery-detection-segmentation-webapp/tree/10c25db138a0
  licence: MIT
  photos: validations/images/*.jpg
  labels: validations/labels/*.txt
  most: 260
  classes:
    0: [bottle of soda, coke bottle, bottle of cola]
    1: [cheese, box of cheese]
    2: [chocolate bar, kitkat]
    3: [pack of coffee, coffee sachet]
    4: [condensed milk, can of condensed milk]
    5: [bottle of oil, canola oil]
    6: [corned beef, can of corned beef]
    7: [garlic]
    8: [instant noodles, pack of noodles]
    9: [ketchup, ketchup bottle]
    10: [lemon]
    11: [carton of cream, box of cream]
    12: [mayonnaise, jar of mayonnaise]
    13: [peanut butter, jar of peanut butter]
    14: [pasta, pack of pasta]
    15: [pineapple juice, can of pineapple juice]
    16: [crackers, pack of crackers]
    17: [can of sardines]
    18: [shampoo, shampoo bottle]
    19: [soap, box of soap]
    20: [soy sauce, bottle of soy sauce]
    21: [toothpaste, toothpaste box]
    22: [can of tuna, tuna can]
    23: [bottle of alcohol]
shelves:
  source: https://github.com/aleksandar-aleksandrov/groceries-object-detection-dataset/tree/456a9cbbdfdb
  licence: not stated; the photos are of Freiburg Groceries
  photos: dataset/images/*/*.png
  labels: dataset/annotations/*/*.xml
  most: 260
  classes:
    beans: [beans, can of beans]
    cake: [cake mix]
    candy: [candy]
    cereal: [cereal, cereal box]
    chips: [potato chips, bag of chips]
    chocolate: [chocolate]
    coffee: [coffee]
    corn: [corn, can of corn]
    fish: [can of fish]
    flour: [flour, bag of flour]
    honey: [honey]
    jam: [jam, jar of jam]
    juice: [juice]
    milk: [milk, milk carton]
    nuts: [nuts]
    oil: [oil, bottle of oil]
    pasta: [pasta]
    rice: [rice]
    soda: [soda]
    spices: [spices]
    sugar: [sugar]
    tea: [tea, box of tea]
    tomato_sauce: [tomato sauce]
    vinegar: [vinegar, bottle of vinegar]
    water: [water bottle]
  sparse: [candy, chocolate]
ingredients:
  source: https://github.com/monsieurgoodmood/EpicureAi/tree/0b1693acfb3b
  licence: CC BY 4.0
  photos: EpicureAi-8/*/images/*.jpg
  labels: EpicureAi-8/*/labels/*.txt
  most: 100
  classes:
    0: [avocado]
    1: [banana]
    2: [carrot]
    3: [cheese]
    4: [zucchini, courgette]
    5: [cheese]
    6: [egg]
    7: [milk carton]
    8: [milk carton]
    10: [milk carton]
    11: [olive oil, bottle of olive oil]
    12: [potato]
    14: [rice, bag of rice]
    15: [salmon]
    16: [spaghetti]
    17: [sweet potato]
    18: [tomato]
  sparse: [potato]
tools:
  source: https://github.com/congtongc/Rokey/tree/7ca2b02bd970
  licence: CC BY 4.0
  photos: Calibration&Yolo_v11/Ultralytics/tools_data1/valid/images/*.jpg
  labels: Calibration&Yolo_v11/Ultralytics/tools_data1/valid/labels/*.txt
  most: 140
  classes:
    0: [wrench, adjustable wrench]
    1: [saw]
    2: [caliper]
    3: [pliers]
    4: [drill, power drill]
    5: [wrench]
    7: [hammer]
    9: [saw]
    10: [pliers]
    11: [pliers]
    12: [ratchet]
    13: [screwdriver]
    14: [tape measure]
    15: [utility knife]
    16: [wrench]
  sparse: [adjustable wrench]
