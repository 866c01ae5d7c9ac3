# The study of docs/study.md. Every part is a run or a search, so starting again goes on where it stopped.
# From the top of the project: make study COCO=... POPE=... POINTING=... SYNONYMS=...

SCAFFOLDC ?= scaffoldc
OUT ?= out/study
MODEL ?= -m hf:HuggingFaceTB/SmolVLM-500M-Instruct --param do_image_splitting=false

SHORT = $(MODEL) --param max_new_tokens=48
LONG = $(MODEL) --param max_new_tokens=128
PHOTOS = $(or $(COCO),$(error name the folder of COCO with COCO=...))
ON_POPE = --task pope --images "$(PHOTOS)" --data "$(or $(POPE),$(error name the questions with POPE=...))"
ON_CHAIR = --task chair --data "$(PHOTOS)" \
  --synonyms "$(or $(SYNONYMS),$(error name the synonyms of CHAIR with SYNONYMS=...))"
ON_SYNTH = --data "$(OUT)/data/$(<:data-%=%)/data.jsonl"
PRESETS = scaffold,grounding_rows,grounding_grid,viser

RUN = $(SCAFFOLDC) run -o "$(OUT)/$@"
SEARCH = $(SCAFFOLDC) search general --against $(PRESETS) --holdout 0.5 --seed 0 -o "$(OUT)/$@"
ON_POINTING = --data "$(or $(POINTING),$(error name the objects to point at with POINTING=...))"
TILING = $(subst do_image_splitting=false,do_image_splitting=true,$(SHORT))

PARTS = placebo-pope placebo-counting pope parts color coordinates jitter size zoom click scene modality structure rows chair \
  $(foreach task,pointing pope attribute counting,search-$(task) tiling-$(task)) labels vote-pope vote-rows
.PHONY: all $(PARTS)
all: $(PARTS)

# SCAFFOLD

# The first arm is the baseline, so each is run against `plain` and then, from the call cache, against the placebo.
placebo-pope:
	$(RUN) plain study/placebo.scaf scaffold $(ON_POPE) --limit 282 $(SHORT)
	$(RUN)-marks study/placebo.scaf scaffold $(ON_POPE) --limit 282 $(SHORT)
placebo-counting: data-counting
	$(RUN) plain study/placebo.scaf scaffold $(ON_SYNTH) --limit 80 $(SHORT)
	$(RUN)-marks study/placebo.scaf scaffold $(ON_SYNTH) --limit 80 $(SHORT)
pope:
	$(RUN) plain cot scaffold scaffold_cot grounding_grid study/default_dots.scaf study/no_brackets.scaf \
	  $(ON_POPE) --limit 282 $(SHORT)
parts:
	$(RUN) plain study/parts.scaf $(ON_POPE) --limit 282 $(SHORT)
color coordinates jitter:
	$(RUN) plain ablations/$@ $(ON_POPE) --limit 282 $(SHORT)
size:
	$(RUN) plain ablations/matrix_size $(ON_POPE) --limit 144 $(SHORT)
zoom: data-attribute
	$(RUN) plain cot study/zoom.scaf study/easy_zoom.scaf $(ON_SYNTH) $(SHORT)
click: data-targets
	$(RUN) plain study/click.scaf $(ON_SYNTH) $(SHORT)

# Grounding IDs

scene: data-scene
	$(RUN) ablations/modality $(ON_SYNTH) $(LONG)
modality structure: data-easy-scene
	$(RUN) study/easy_$@.scaf $(ON_SYNTH) $(SHORT)
rows: data-rows
	$(RUN) study/rows_structure.scaf $(ON_SYNTH) --limit 80 $(SHORT)
chair:
	$(RUN) plain grounding_grid study/silent_grid.scaf $(ON_CHAIR) --limit 71 $(LONG)
labels: data-rows
	$(RUN) plain study/ask_by_label.scaf $(ON_SYNTH) --limit 80 $(SHORT)

# Search and voting

search-pointing:
	$(SEARCH) --against mark_grid $(ON_POINTING) --budget 800 $(SHORT)
search-pope:
	$(SEARCH) $(ON_POPE) --budget 1200 $(SHORT)
search-attribute: data-small-objects
	$(SEARCH) $(ON_SYNTH) --budget 700 $(SHORT)
search-counting: data-ten-objects
	$(SEARCH) $(ON_SYNTH) --budget 600 $(SHORT)

# The model's own tiling. With one seed, a limit takes the first of the clusters that a search holds out.
tiling-pointing:
	$(RUN) plain $(ON_POINTING) --limit 14 $(TILING)
tiling-pope:
	$(RUN) plain $(ON_POPE) --limit 48 $(TILING)
tiling-attribute: data-small-objects
	$(RUN) plain $(ON_SYNTH) --limit 12 $(TILING)
tiling-counting: data-ten-objects
	$(RUN) plain $(ON_SYNTH) --limit 10 $(TILING)

vote-pope:
	$(RUN) plain --vote scaffold,grounding_grid,study/default_dots.scaf --vote ablations/coordinates \
	  $(ON_POPE) --limit 282 $(SHORT)
vote-rows: data-rows
	$(RUN) plain study/partitions.scaf --vote study/partitions.scaf --vote $(PRESETS) $(ON_SYNTH) --limit 80 $(SHORT)

# Synthetic data

data-attribute: KIND = attribute --n 60 --objects 3
data-targets: KIND = targets --n 40 --objects 1 --size 160x160
data-scene: KIND = scene --n 24 --objects 10
data-easy-scene: KIND = scene --n 48 --objects 4 --size 448x448
data-rows: KIND = rows --n 400
data-counting: KIND = counting --n 400 --objects 4
data-small-objects: KIND = attribute --n 120 --seed 0
data-ten-objects: KIND = counting --n 120 --objects 10 --seed 0
data-%:
	$(SCAFFOLDC) synth $(KIND) -o "$(OUT)/data/$*"
