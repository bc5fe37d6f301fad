"""What kind of network a pretrained model is, from its config.json."""

from pathlib import Path

from bench.learn.encoders.hub import ENCODER


def is_encoder(folder: Path) -> bool:
    """Whether it is like BERT: neither a decoder, nor an encoder with a decoder. An unknown kind counts as one."""
    config = ENCODER.read(folder / "config.json")
    kind = config.get("model_type", "")
    if config.get("is_decoder") or config.get("is_encoder_decoder"):
        return False
    if kind.endswith(("bert", "berta")):  # The usual case is spared the import of torch.
        return True
    from transformers.models.auto import modeling_auto as kinds

    generates = (
        kind in kinds.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES or kind in kinds.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES
    )
    return kind in kinds.MODEL_FOR_MASKED_LM_MAPPING_NAMES or not generates


def is_causal(folder: Path) -> bool:
    """Whether each token sees only those before it."""
    config = ENCODER.read(folder / "config.json")
    return bool(config.get("is_causal", True)) and not ("num_decoder_layers" in config or is_encoder(folder))
