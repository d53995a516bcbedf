"""Sentence embeddings from a frozen encoder, as one more block of features.

`block` is what a model holds. It asks `vectors`, which encodes each distinct text once with an `encoder`.
That runs the `files` of a folder or of the `hub`, as their `settings` say. The libraries of the `embeddings`
extra are imported only where an encoder is used.
"""
