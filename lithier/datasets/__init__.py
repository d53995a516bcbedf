"""The data of experiments: RCV1, the embedded sets and users' own, and how samples are drawn from them."""
