"""A pretrained translator from Hugging Face's transformers library, as a fairseq model."""
