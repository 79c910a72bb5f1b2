# @package _group_
#
# The paper's base model with full context, for fairseq-hydra-train. These are the same settings as
# in the fairseq-train command of docs/fairseq.md. Paths must be absolute, since hydra changes to a
# folder of its own:
#
#   fairseq-hydra-train --config-dir examples --config-name transformer_align \
#       task.data=$PWD/data-bin task.source_lang=en task.target_lang=fr
#
# Every other option of the model can be set too, as in +model.encoder_layers=3.

common:
  user_dir: fairseq_align
  log_format: json

task:
  _name: translation
  data: ???
  source_lang: ???
  target_lang: ???
  load_alignments: true

model:
  _name: transformer_align
  share_all_embeddings: true
  full_context_alignment: true

criterion:
  _name: label_smoothed_cross_entropy_with_alignment
  label_smoothing: 0.1
  alignment_lambda: 0.05

dataset:
  max_tokens: 4096

optimizer:
  _name: adam
  adam_betas: (0.9, 0.98)

lr_scheduler:
  _name: inverse_sqrt
  warmup_updates: 4000

optimization:
  lr: [0.0003]
  update_freq: [8]
  max_update: 100000

checkpoint:
  patience: 5
  no_epoch_checkpoints: true
