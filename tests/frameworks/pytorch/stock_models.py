"""Unmodified `transformers` models with seeded weights, each with a batch to train on."""

import torch
import transformers

NAMES = ["resnet50", "bert", "ernie", "gpt2", "llama"]

NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
SMALL = {
    "vocab_size": 101,
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 64,
}
SMOLLM2 = {
    "vocab_size": 49152,
    "hidden_size": 576,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "intermediate_size": 1536,
}


def text_batch(config, tokens):
    ids = torch.randint(3, config.vocab_size, [2, tokens])
    mask = torch.ones_like(ids)
    mask[1, 2 * tokens // 3 :] = 0
    return {"input_ids": ids, "attention_mask": mask, "labels": ids.masked_fill(mask == 0, -100)}


def make(name, *, full=False):
    """Without dropout, whose masks differ between PyTorch's generator and Tenon's."""
    torch.manual_seed(0)
    tokens = 32 if full else 12
    if name == "resnet50":
        small = {"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [1, 2]}
        config = transformers.ResNetConfig(
            num_labels=1000 if full else 5, **({} if full else small)
        )
        side = 224 if full else 24
        batch = {"pixel_values": torch.randn(4, 3, side, side), "labels": torch.arange(4)}
        return transformers.ResNetForImageClassification(config), batch
    if name == "bert":
        config = transformers.BertConfig(**NO_DROPOUT, **({} if full else SMALL))
        return transformers.BertForMaskedLM(config), text_batch(config, tokens)
    if name == "ernie":
        config = transformers.ErnieConfig(use_task_id=True, **NO_DROPOUT, **({} if full else SMALL))
        batch = text_batch(config, tokens) | {"labels": torch.tensor([0, 1])}
        return transformers.ErnieForSequenceClassification(config), batch
    if name == "gpt2":
        small = {"vocab_size": 101, "n_embd": 32, "n_layer": 2, "n_head": 4}
        config = transformers.GPT2Config(
            resid_pdrop=0.0,
            attn_pdrop=0.0,
            embd_pdrop=0.0,
            bos_token_id=1,
            eos_token_id=2,
            **({} if full else small),
        )
        model = transformers.GPT2LMHeadModel(config)
        model.loss_type = "ForCausalLM"  # Else it logs that it chose this, which breaks a graph.
        return model, text_batch(config, tokens)
    config = transformers.LlamaConfig(
        num_key_value_heads=3 if full else 2,
        tie_word_embeddings=True,
        **(SMOLLM2 if full else SMALL),
    )
    # With no mask, it asks attention itself to be causal and to share heads.
    ids = text_batch(config, tokens)["input_ids"]
    return transformers.LlamaForCausalLM(config), {"input_ids": ids, "labels": ids}


def moved(batch, device, dtype=torch.float32):
    return {
        name: tensor.to(device, dtype if tensor.is_floating_point() else None)
        for name, tensor in batch.items()
    }
