"""What a scaffold does inside a local model: the analyses of Grounding IDs (arXiv 2509.24072).

A probe is one module with `measure(context) -> ProbeResult`, and one entry in `run.PROBES`.
"""
