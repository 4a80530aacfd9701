"""Train the spotting network, whose descriptors depend on the letters and not on the writer.

    python -m training.spotting.strips runs/spotting-strips.npz
    python -m training.spotting.fitting runs/spotting-strips.npz runs/spotting
    python -m training.spotting.export runs/spotting-2.npz

That takes about twelve minutes on one core. No transcription is used: the copies of each text are
aligned to each other.
"""
