"""Text as bags of sentences: splitting a document, and embedding each sentence."""

from milcore.data.text.embedding import EmbeddedBags, TextOptions, embed_bags
from milcore.data.text.sentences import split_sentences

__all__ = ["EmbeddedBags", "TextOptions", "embed_bags", "split_sentences"]
