"""A document to its sentences."""


def split_sentences(document: str) -> list[str]:
    """Split a document into sentences, in reading order, each with single spaces.

    A blank line ends a sentence, and a single line break does not, since text is often wrapped.
    A piece without a letter, such as the "1." of a list, is joined to the sentence after it.
    """
    from sentencex import segment

    sentences: list[str] = []
    pending: list[str] = []
    # English supplies the abbreviations. Every script's full stops count whatever the language.
    for piece in segment("en", "\n".join(line.strip() for line in document.splitlines())):
        pending += piece.split()
        if any(map(str.isalpha, piece)):
            sentences.append(" ".join(pending))
            pending = []
    if pending:
        sentences[-1:] = [" ".join(sentences[-1:] + pending)]
    return sentences
