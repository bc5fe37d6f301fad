"""Tiny settings for each family of encoders. Each reads 40 tokens at once."""

SMALL = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
BERT = {**SMALL, "max_position_embeddings": 40}
ROBERTA = {**SMALL, "max_position_embeddings": 42, "pad_token_id": 1}
MARKS = ("pad", "bos", "eos", "cls", "sep")
FAMILIES = {
    "bert": BERT,
    "distilbert": {"dim": 32, "hidden_dim": 32, "n_layers": 2, "n_heads": 2, "max_position_embeddings": 40},
    "roberta": ROBERTA,
    "modernbert": {**BERT, "local_attention": 8, **{f"{name}_token_id": 0 for name in MARKS}},
}
RELATIVES = {"camembert": ROBERTA, "xlm-roberta": ROBERTA, "electra": {**BERT, "embedding_size": 16}}
UNPACKABLE = {"mpnet": ROBERTA, "deberta-v2": {**BERT, "relative_attention": True}}
