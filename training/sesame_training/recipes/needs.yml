# Model-labelled. Each key lists things, the best first, and under it is what they would answer.
# An entry is held out by its words alone, so give each purpose once.
needs:
  knife:
    - something to cut bread with
    - something to chop onions with
    - something to spread butter with
    - something to carve the roast
    - something to peel a potato with
    - something to slice tomatoes
    - something to cut my steak
    - something to halve a melon with
    - something to fillet a fish
    - something to dice the vegetables
    - what can i cut the cheese with
  scissors, knife:
    - something to cut string with
    - something to open a parcel with
    - something to snip off a label
    - something to cut tape with
    - something to cut a ribbon
    - something to trim flower stems
  scissors:
    - something to cut wrapping paper
    - something to trim my fringe
    - something to cut fabric with
    - something to clip a coupon
    - something to snip a loose thread
  spoon:
    - something to eat soup with
    - something to stir my coffee
    - something to scoop ice cream
    - something to eat yoghurt with
    - something to measure sugar with
    - something to eat my cereal with
    - something to take cough syrup with
    - something to taste the sauce with
    - something to get honey out of the jar
  fork:
    - something to eat spaghetti with
    - something to spear an olive with
    - something to eat salad with
    - something to prick the sausages
    - something to hold the meat while i cut it
    - something to beat an egg with
  fork, spoon:
    - something to eat rice with
    - something to eat my dessert with
    - something to mash a banana with
    - i do not want to eat with my fingers
  fork, knife, spoon:
    - something to lay the table with
  cup:
    - something to drink coffee from
    - something to have my tea in
    - something to serve hot chocolate in
    - something to scoop flour with
    - something to rinse my mouth with
    - something to keep pens in
    - what can i pour my espresso into
  cup, wine glass, bottle:
    - something to drink water from
    - something to drink from
    - something to hold my lemonade
    - i am thirsty
    - something to wash down a pill with
    - something to quench my thirst
    - my throat is dry
  wine glass:
    - something to serve champagne in
    - something to raise a toast with
    - something to taste the merlot from
    - something to drink a cocktail from
  bottle:
    - something to carry water on a hike
    - something to keep olive oil in
    - something to feed the baby milk with
    - something to take my drink to the gym in
    - something to store shampoo in
  bowl:
    - something to serve soup in
    - something to put my cereal in
    - something to mix batter in
    - something to toss a salad in
    - something to hold popcorn
    - something to put the dog's food in
    - something to keep fruit in
    - something to whisk eggs in
    - something to serve noodles in
    - somewhere to put the crisps
  banana, apple, orange:
    - something to put in a fruit salad
    - something to blend into a smoothie
    - something to fill the fruit bowl
    - something that grows on a tree and can be eaten
  apple:
    - something to make cider from
    - something to bake in a crumble
  orange:
    - something to squeeze for juice
    - something to make marmalade from
  broccoli, carrot:
    - something to put in a stir fry
    - something to steam as a side dish
    - something to make a vegetable soup from
  carrot:
    - something to feed a rabbit
    - something to use as a snowman's nose
  cake, donut:
    - something sweet
    - something to have for dessert
    - something to go with my afternoon tea
    - something from the pastry shop
    - i have a sweet tooth
  cake:
    - something to put birthday candles on
    - something for the birthday party
  pizza, sandwich, hot dog:
    - something to eat for lunch
    - something savoury to eat
    - something to eat for dinner
  pizza:
    - something cheesy to share
  hot dog, sandwich:
    - something to put mustard on
    - something to eat at a picnic
  sandwich, pizza, banana, apple, orange, cake, donut, hot dog, broccoli, carrot:
    - something to eat
    - i am hungry
    - something to snack on
    - my stomach is rumbling
    - something to feed the guests
  chair, couch, bench:
    - somewhere to sit
    - i need to sit down
    - my legs are tired
    - somewhere to sit while i tie my shoes
    - where can grandma sit
    - somewhere to wait in comfort
    - something to sit on while i read
  chair:
    - something to stand on to reach the shelf
    - something to sit on at the desk
    - something to pull up to the table
    - something to hang my jacket over
  couch:
    - somewhere for three of us to watch television
    - somewhere to lounge in the living room
    - somewhere soft to sit
  bench:
    - somewhere to sit in the park
    - somewhere to rest at the bus stop
  bed, couch:
    - somewhere to lie down
    - i am sleepy
    - somewhere for a guest to spend the night
    - somewhere to stretch out
    - i feel dizzy and must lie flat
  bed:
    - somewhere to sleep
    - something to put clean sheets on
    - where do i tuck the children in
  dining table:
    - somewhere to serve dinner
    - somewhere to put the plates down
    - somewhere to do a jigsaw
    - something to spread the tablecloth on
    - where the family eats
    - somewhere to play cards
  toilet:
    - somewhere to relieve myself
    - i need to pee
    - where do i empty the potty
  sink:
    - somewhere to wash my hands
    - somewhere to do the dishes
    - somewhere to fill the kettle
    - somewhere to drain the pasta
    - somewhere to wash my face
    - where can i get running water
    - somewhere to pour away dirty water
    - somewhere to wash the lettuce
    - somewhere to spit out toothpaste
  refrigerator:
    - somewhere to store leftovers
    - something to chill the beer
    - somewhere to keep meat fresh
    - something to stop the butter from melting
    - where can i get ice
    - something to stick magnets on
    - somewhere to put the frozen peas
  oven:
    - something to bake bread in
    - something to roast a chicken in
    - something to cook a casserole in
    - somewhere to bake cookies
    - something to boil a pot on
  microwave, oven:
    - something to reheat leftovers
    - something to defrost the meat
    - something to cook a ready meal
    - my soup has gone cold
    - something to melt chocolate in
  microwave:
    - something to make popcorn in
    - something to heat my coffee in seconds
  toaster:
    - something to toast bread
    - something to brown a bagel
  tv, laptop:
    - something to watch the news on
    - something to watch the match on
    - something to stream a series on
    - something to show cartoons to the kids
  tv:
    - something to plug the game console into
  laptop, cell phone:
    - something to check my email on
    - something to browse the internet
    - something to look up a recipe on
    - something to join a video meeting
    - something to order groceries online
    - something to play music on
    - something to check the weather forecast
  laptop:
    - something to work on while i travel
    - something to write code on
    - something to edit a spreadsheet
    - something to plug my usb stick into
  keyboard, laptop:
    - something to type on
    - something to enter my password with
    - something to write an essay with on the computer
  mouse:
    - something to move the cursor
    - something to click on icons with
    - something to scroll the page with
  remote:
    - something to turn down the television
    - something to pause the film from the sofa
    - something to switch the tv off from here
    - something to skip the adverts with
  cell phone:
    - something to send a text
    - something to take a selfie with
    - something to ring for a taxi
    - something to phone the doctor
    - something to scan a qr code
    - something to find my way with gps
    - something to call for help
  clock, cell phone:
    - something to wake me in the morning
    - something to see if i am late
    - something to time the eggs
    - something to check the hour
  book:
    - something to read in bed
    - something to study from
    - something to return to the library
    - something to put my bookmark in
    - something to press flowers in
    - something to look up a word in
  vase:
    - something to hold a bouquet
    - somewhere to put these roses
    - something to display tulips in
    - something to arrange cut stems in
  potted plant:
    - something green to brighten the room
    - something to put fertiliser on
  teddy bear:
    - something for the baby to cuddle
    - something to comfort a crying child
    - something for a toddler to take to bed
  toothbrush:
    - something to put toothpaste on
    - something to get rid of plaque
  hair drier:
    - something to dry my hair
    - something to blow hot air
  umbrella:
    - something to stay dry in a storm
    - something to shade me from the sun
    - it is pouring outside
    - something to shelter under
    - something to open when it drizzles
    - something to make shade on the beach
  backpack, handbag:
    - something to carry my things in
    - somewhere to keep my wallet
    - something to carry my lunch in
    - something to sling over my shoulder
    - somewhere to put my keys when i go out
  backpack:
    - something to carry my books to school
    - something to take on a hike
    - something to carry gear with my hands free
  handbag:
    - something to carry lipstick and a purse in
  suitcase, backpack:
    - something to take on holiday
    - something to pack for a weekend away
  suitcase:
    - something to check in at the airport
    - something to wheel my belongings to the hotel
  tie:
    - something to wear with a suit
    - something to knot round my collar
    - something to look smart at an interview
  car, bus, truck, motorcycle, bicycle, train:
    - something to get to work in
    - it is too far to walk
  car, truck:
    - something to drive to the shops
    - something to tow a trailer
    - something to load the shopping into
  car:
    - something to take the family on a road trip
    - something to park in the garage
    - something to fit a child seat in
  truck:
    - something to haul furniture
    - something to deliver heavy cargo
    - something to move house with
    - something to carry a load of gravel
  bus, train:
    - something to carry fifty passengers
  bus:
    - something to take the children to school
  train:
    - something to travel by rail
    - something to pull freight along the tracks
  bicycle:
    - something to pedal to work
    - something to get around without fuel
    - something to ride for exercise
    - something to ride in the cycle lane
  motorcycle, bicycle:
    - something to weave through traffic on
  motorcycle:
    - something to ride fast on the highway
  airplane:
    - something to fly abroad in
    - something to travel above the clouds
  boat:
    - something to cross the lake
    - something to go fishing from
    - something to go sailing in
    - something to row down the river
  fire hydrant:
    - where firefighters get water
    - something to connect a fire hose to
  parking meter:
    - where do i pay for parking
    - something to put coins in so that i get no ticket
  dog:
    - something to guard the house
  cat:
    - something to catch mice
  horse:
    - something to pull a carriage
    - something to put a saddle on
  bird:
    - something to throw breadcrumbs to
  frisbee, sports ball:
    - something to play catch with
    - something to throw for the dog
    - something to toss around in the park
  sports ball:
    - something to kick into the goal
    - something to dribble and shoot
    - something to bounce
  kite:
    - something to fly on a windy day
  baseball bat:
    - something to hit a home run with
  baseball glove:
    - something to catch a fastball with
    - something to protect the catcher's hand
  tennis racket:
    - something to return a serve with
    - something to play at wimbledon with
    - something to hit a ball over the net
  skateboard:
    - something to do a kickflip on
    - something to ride at the skate park
    - something to roll along the pavement on
  surfboard:
    - something to ride the waves
    - something to paddle out to sea on
  skis, snowboard:
    - something to slide down a snowy mountain
    - something to take on the chairlift
  towel:
    - something to dry my hands
    - something to dry off after a shower
    - something to lie on at the beach
    - my hair is dripping
    - something to wrap round me after a swim
  cloth, sponge, towel:
    - something to wipe up a spill
    - something to clean the counter
    - i spilled my juice
    - something to dust the shelf
  sponge, brush:
    - something to scrub the pan
    - something to wash the dishes with
  soap:
    - something to wash my hands with
    - my hands are dirty
    - something to make a lather
  tissue, napkin:
    - something to blow my nose
    - something to wipe my mouth
    - something to dry my tears
    - i am about to sneeze
  trash can:
    - somewhere to throw this away
    - somewhere for the peelings
    - where does the rubbish go
    - somewhere to put this wrapper
  broom, vacuum cleaner:
    - something to sweep the floor
    - something to get the crumbs off the floor
  mop, bucket:
    - something to wash the floor
    - something to soak up a puddle
  lamp, flashlight:
    - something to light up the room
    - it is too dark
    - something to read by at night
    - something to see in the cellar
  light switch:
    - something to turn the lights off
  candle, flashlight:
    - something for a power cut
  curtain, blind:
    - something to block the sunlight
    - something to stop people looking in
    - something to darken the bedroom
  window, door:
    - something to let in fresh air
    - something to open when it is stuffy
  window:
    - something to look outside through
  door:
    - something to leave the room by
  mirror:
    - something to see my face in
    - something to check my hair in
    - something to put on makeup in front of
    - something to see how this dress looks
  fan, air conditioner:
    - something to cool me down
    - it is too hot in here
    - something to make a breeze
  blanket, sweater, heater:
    - something to keep me warm
    - i am cold
    - something to cover my legs with
  fireplace, radiator, heater:
    - something to heat the room
    - somewhere to warm my hands
  pillow, cushion:
    - something to rest my head on
    - something to support my back
    - something to make the seat softer
  kettle, pot:
    - something to boil water
    - something to make tea with
  coffee maker:
    - something to brew coffee
    - i need caffeine
  pan, pot:
    - something to fry an egg in
    - something to cook pasta in
    - something to simmer a sauce in
  stove:
    - something to put the pan on
    - somewhere to cook
  plate:
    - something to put my sandwich on
    - something to serve the main course on
    - something to eat dinner off
  tray:
    - something to carry several drinks on
    - something to bring breakfast to bed on
  cutting board:
    - something to chop vegetables on
  blender:
    - something to make a milkshake
    - something to puree the soup
  dishwasher, sink:
    - somewhere to put the dirty plates
  washing machine:
    - something to do the laundry
    - my clothes are dirty
  iron:
    - something to get the creases out
    - my shirt is wrinkled
  faucet:
    - something to turn the water off
  shower, bathtub:
    - somewhere to wash myself
    - somewhere to bathe the baby
    - somewhere to have a long soak
  toilet paper:
    - something to wipe with in the bathroom
  comb, hairbrush:
    - something to untangle my hair
  razor:
    - something to shave with
  cabinet, drawer, shelf:
    - somewhere to store the dishes
    - somewhere to put things away
    - somewhere to keep the cutlery
  shelf, bookcase:
    - somewhere to put my books
    - somewhere to display photos
  wardrobe, hanger, hook:
    - somewhere to hang my shirts
    - where can i hang my coat
  desk, table:
    - somewhere to work
    - somewhere to put my laptop
  rug, mat:
    - something to wipe my feet on
    - something to cover the bare floor
    - something to do yoga on
  picture, painting:
    - something to decorate the wall
  ladder, stool:
    - something to reach the ceiling
    - something to climb up on
  pen, pencil:
    - something to write with
    - something to sign this form
    - something to draw with
    - something to do the crossword with
  paper, notebook:
    - something to write on
    - something to take notes in
    - something to jot a number down on
  eraser:
    - something to rub out a mistake
  stapler, paper clip:
    - something to hold these pages together
  tape, glue:
    - something to seal a box
    - something to stick this back together
  ruler, tape measure:
    - something to measure the length
    - something to draw a straight line
  calculator:
    - something to add up these numbers
  printer:
    - something to print this document
  monitor, tv:
    - something to plug my computer's video into
  headphones, speaker:
    - something to listen to music with
    - something to hear the call with
  charger, power outlet:
    - my battery is flat
    - somewhere to plug this in
  camera, cell phone:
    - something to take a photo with
    - something to record a video
  key:
    - something to unlock the door
    - something to start the car
  wallet:
    - something to pay with
  glasses:
    - something to help me see
    - i cannot read the small print
  sunglasses, hat:
    - something to keep the sun out of my eyes
  hat, helmet:
    - something to wear on my head
  shoes, boots:
    - something to wear on my feet
    - something to walk through mud in
  coat, jacket:
    - something to wear outside in winter
  gloves:
    - something to protect my hands
  oven mitt, towel:
    - something to hold a hot dish with
  hammer:
    - something to drive a nail
    - something to break this open
  screwdriver:
    - something to tighten a screw
  wrench, pliers:
    - something to loosen a bolt
    - something to bend this wire
  drill:
    - something to make a hole in the wall
  saw:
    - something to cut a plank
  shovel:
    - something to dig a hole
  watering can, hose:
    - something to water the garden with
  box, basket, bag:
    - something to put the toys in
    - something to carry groceries in
    - something to ship this in
  jar, container:
    - something to keep biscuits fresh in
    - something to store jam in
  corkscrew, bottle opener:
    - something to open the wine
    - something to get the cap off a beer
  lighter, matches:
    - something to light the candles
  fire extinguisher:
    - something to put out a fire
  bandage:
    - something to cover a cut
    - my finger is bleeding
  medicine:
    - i have a headache
  thermometer:
    - something to take my temperature
  scale:
    - something to weigh the flour
  salt, pepper:
    - something to season the food
  calendar:
    - something to check the date
  guitar, piano:
    - something to play a tune on
descriptions:
  fork, knife, spoon:
    - some cutlery
    - the utensil that goes beside the plate
  bottle:
    - the thing that a corkscrew opens
    - the container to take to the glass recycling
  banana, apple, orange:
    - a healthy snack
    - some fruit
  banana:
    - the fruit that monkeys like
    - a snack rich in potassium
    - the fruit whose skin people slip on
  apple:
    - the fruit that keeps the doctor away
  orange:
    - some citrus fruit
    - a fruit full of vitamin c
  broccoli, carrot:
    - some vegetables
    - the healthy part of the dinner
  carrot:
    - a root vegetable
  cake, donut:
    - a sugary treat
    - the food that is worst for my teeth
  cake:
    - the food that is cut at a wedding
  pizza, sandwich, hot dog:
    - some fast food
    - a takeaway meal
  pizza:
    - some italian food
    - the food that is delivered in a flat box
  hot dog, sandwich:
    - some meat in bread
  sandwich, pizza, banana, apple, orange, cake, donut, hot dog, broccoli, carrot:
    - some food
  chair, couch, bench:
    - a seat for my guest
  couch:
    - the furniture that the cushions go on
  bench:
    - a public seat
  bed:
    - the place where the pillows go
    - the thing that i make every morning
  dining table:
    - a surface to do homework on
    - the furniture to wipe after a meal
  toilet:
    - the thing that needs flushing
    - the thing that a plunger unblocks
  refrigerator:
    - the appliance that keeps food from spoiling
  oven:
    - the appliance that needs preheating
  tv, laptop:
    - a screen for the presentation
  tv:
    - the thing that the aerial connects to
    - the thing that the remote controls
  laptop, cell phone:
    - the thing whose battery needs charging
  laptop:
    - a portable computer
  cell phone:
    - the thing that is ringing
  clock:
    - the thing that ticks
    - the thing to put forward in spring
  book:
    - a bedtime story
    - a novel for the journey
  potted plant:
    - the thing that needs watering
    - the thing that needs sunlight
    - the thing that needs pruning
    - some indoor greenery
  teddy bear:
    - a soft toy
    - a stuffed animal
  toothbrush:
    - the thing that the dentist says to use twice a day
  handbag:
    - an accessory to hold a lady's things
  suitcase, backpack:
    - my luggage
  car, bus, truck, motorcycle, bicycle, train:
    - some transport into town
    - a way to travel over land
  car, truck:
    - the thing that goes through a car wash
  bus, train:
    - some public transport
    - the vehicle that i need a ticket for
    - the vehicle that runs to a timetable
  bus:
    - the vehicle that picks people up at the kerb
  train:
    - the thing that i wait for on the platform
  bicycle:
    - the thing whose chain needs oil
  motorcycle, bicycle:
    - the thing that i need a helmet to ride
  motorcycle:
    - what a biker rides
  airplane:
    - the thing that a pilot controls
    - the thing that needs a runway
  boat:
    - the thing that is moored at the dock
  traffic light:
    - the thing that tells drivers when to go
    - the signal that controls the junction
  stop sign, traffic light:
    - the thing that makes cars halt
  dog:
    - the animal that barks
    - the pet that needs a walk
    - the animal that fetches sticks
    - man's best friend
    - the animal to give a bone to
  cat:
    - the animal that purrs
    - the pet that uses a litter tray
    - the animal that meows
  dog, cat:
    - a pet to stroke
    - a furry companion
    - the one that eats kibble
  horse:
    - an animal to ride
    - the animal that a jockey races
    - the animal that lives in a stable
  cow:
    - the animal that gives milk
    - the animal that beef comes from
    - the animal that moos
  sheep:
    - the animal that gives wool
    - the animal that needs shearing
    - the animal that a shepherd looks after
  cow, sheep, horse:
    - a farm animal
    - some livestock
  bird:
    - the animal that can fly
    - the animal that builds a nest
    - the animal that lays eggs
  elephant:
    - the heaviest land animal
    - the animal that is hunted for ivory
    - the animal that never forgets
  giraffe:
    - the tallest animal
    - the animal that eats from the treetops
  zebra, giraffe, elephant:
    - an animal to see on safari
    - a wild animal from africa
  bear:
    - the animal that hibernates
    - the wild animal that loves honey
  kite:
    - a toy that soars on a string
  baseball bat:
    - what the batter swings
  skis, snowboard:
    - some winter sports gear
  trash can:
    - the place we throw the garbage
  broom, vacuum cleaner:
    - the carpet is dusty
  window:
    - the place where daylight comes in
  door:
    - the way out
    - the thing to lock at night
    - the thing that visitors knock on
  faucet:
    - the thing that water comes out of
  picture, painting:
    - some art to look at
  stairs, elevator:
    - a way to the next floor
  wallet:
    - the place where i keep my cash
parts:
  knife, scissors:
    - the thing that has a blade
  fork:
    - the thing that has prongs
  wine glass:
    - the thing that has a stem and a rim
  bottle:
    - the thing that has a cap and a neck
  banana, orange, apple:
    - the thing that has a peel
  cake, donut:
    - the thing that has icing
  pizza, sandwich:
    - the thing that has a crust
  hot dog, sandwich:
    - the thing that has a bun
  broccoli:
    - the thing that has florets
  chair, couch, bench:
    - the thing that has a backrest
  bed:
    - the thing that has a mattress
    - the thing that has a headboard
  dining table:
    - the thing that has a tabletop
  toilet:
    - the thing that has a cistern
  sink:
    - the thing that has a drain and a tap
  refrigerator:
    - the thing that has a freezer compartment
  oven:
    - the thing that has burners
  microwave:
    - the thing that has a turntable and a timer
  tv, laptop, cell phone:
    - the thing that has a screen
  keyboard, laptop:
    - the thing that has a space bar
  laptop:
    - the thing that has a trackpad
  mouse:
    - the thing that has a scroll wheel
  remote, cell phone:
    - the thing that has volume buttons
  clock:
    - the thing that has a dial and hands
  book:
    - the thing that has pages
  potted plant:
    - the thing that has leaves and soil
  toothbrush:
    - the thing that has bristles
  umbrella:
    - the thing that has a canopy and ribs
  backpack, handbag:
    - the thing that has shoulder straps
  backpack, handbag, suitcase:
    - the thing that has a zip
  bicycle, motorcycle:
    - the thing that has handlebars
  bicycle:
    - the thing that has pedals and spokes
  car, truck, bus:
    - the thing that has a steering wheel
  car, truck, bus, motorcycle:
    - the thing that has an exhaust pipe
  airplane, bird:
    - the thing that has wings
  airplane:
    - the thing that has a cockpit
  boat:
    - the thing that has a hull
  train:
    - the thing that has carriages
  dog, cat, bear:
    - the thing that has paws
  cat, dog:
    - the thing that has whiskers
  horse, cow, sheep, zebra, giraffe:
    - the thing that has hooves
  horse, zebra, giraffe:
    - the thing that has a mane
  cow:
    - the thing that has an udder
  sheep:
    - the thing that has a fleece
  bird:
    - the thing that has a beak
    - the thing that has feathers
  elephant:
    - the thing that has tusks and a trunk
  giraffe:
    - the thing that has a very long neck
  zebra:
    - the thing that has black and white stripes
  tennis racket:
    - the thing that has strings and a grip
  skateboard:
    - the thing that has a deck and small wheels
  skis, snowboard:
    - the thing that has bindings
