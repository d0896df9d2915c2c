"""Stock models train and generate as they do on PyTorch's CPU."""

import copy

import pytest
import stock_models
import torch
import transformers
from stock_models import moved
from torch import nn

from training_checks import assert_match


def gradients(model, batch, device, dtype=torch.float32, compiles=False):
    model = copy.deepcopy(model).to(device, dtype).train()
    forward = torch.compile(model, backend="tenon") if compiles else model
    loss = forward(**moved(batch, device, dtype)).loss
    loss.backward()
    found = {name: each.grad for name, each in model.named_parameters() if each.grad is not None}
    found |= {name: each for name, each in model.named_buffers() if "running" in name}
    return model, {
        name: each.detach().cpu().double() for name, each in (found | {"loss": loss}).items()
    }


def check_training_step(name, device, *, full=False, compiles=False):
    model, batch = stock_models.make(name, full=full)
    _, exact = gradients(model, batch, "cpu", torch.float64)
    reference, theirs = gradients(model, batch, "cpu")
    trained, ours = gradients(model, batch, device, compiles=compiles)
    assert_match(ours, theirs, exact)

    # From equal gradients, since Adam magnifies the rounding of one that is nearly zero.
    pairs = list(zip(trained.parameters(), reference.parameters(), strict=True))
    for ours, theirs in pairs:
        theirs.grad = None if ours.grad is None else ours.grad.cpu()
    for each in (trained, reference):
        torch.optim.AdamW(each.parameters(), fused=compiles).step()
    for ours, theirs in pairs:
        torch.testing.assert_close(ours.cpu(), theirs, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("mode", ["eager", "compiled"])
@pytest.mark.parametrize("name", stock_models.NAMES)
def test_a_small_model_takes_a_step_on_cpu(name, mode):
    check_training_step(name, "tenon", compiles=mode == "compiled")


@pytest.mark.parametrize("name", stock_models.NAMES)
def test_a_small_model_takes_a_step_on_sim(name, device_named):
    check_training_step(name, device_named("sim"))


# PoCL takes a second to compile each kernel.
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(each, marks=[] if each == "llama" else [pytest.mark.full])
        for each in stock_models.NAMES
    ],
)
def test_a_small_model_takes_a_step_on_opencl(name, device_named):
    check_training_step(name, device_named("opencl"))


@pytest.mark.full
@pytest.mark.parametrize("driver", ["sim", "opencl"])
@pytest.mark.parametrize("name", stock_models.NAMES)
def test_a_small_model_takes_a_compiled_step_elsewhere(name, driver, device_named):
    check_training_step(name, device_named(driver), compiles=True)


@pytest.mark.full
@pytest.mark.parametrize("mode", ["eager", "compiled"])
@pytest.mark.parametrize("name", stock_models.NAMES)
def test_a_full_size_model_takes_a_step_on_cpu(name, mode):
    check_training_step(name, "tenon", full=True, compiles=mode == "compiled")


@pytest.mark.parametrize("mode", ["eager", "compiled"])
def test_fifty_steps_of_a_small_bert_follow_the_loss_of_the_cpu(mode):
    model, _ = stock_models.make("bert")
    batches = [stock_models.text_batch(model.config, 12) for _ in range(5)]

    def train(device, compiles):
        trained = copy.deepcopy(model).to(device)
        forward = torch.compile(trained, backend="tenon") if compiles else trained
        optimizer = torch.optim.AdamW(trained.parameters(), 3e-3)
        for step in range(50):
            loss = forward(**moved(batches[step % len(batches)], device)).loss
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            yield loss.item()

    expected = list(train("cpu", compiles=False))
    assert expected[-1] < 0.6 * expected[0]
    assert list(train("tenon", mode == "compiled")) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("name", ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_generate_gives_the_same_greedy_text(name):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    prompts = ["The oldest way to join two pieces of wood is", "A tenon is"]
    batch = tokenizer(prompts, padding=True, return_tensors="pt")
    expected = model.generate(**batch, max_new_tokens=24, do_sample=False)
    found = model.to("tenon").generate(**batch.to("tenon"), max_new_tokens=24, do_sample=False)
    assert tokenizer.batch_decode(found) == tokenizer.batch_decode(expected)


@pytest.mark.parametrize("driver", ["cpu", "sim"])
@pytest.mark.parametrize(
    "options", [{"num_beams": 3}, {"repetition_penalty": 1.3}, {"cache_implementation": "static"}]
)
def test_other_ways_to_generate_give_the_same_tokens(options, driver, device_named):
    model, batch = stock_models.make("llama")
    ids, device = batch["input_ids"], device_named(driver)
    options |= {"max_new_tokens": 6, "do_sample": False, "pad_token_id": 0}
    expected = model.generate(ids, **options)
    assert model.to(device).generate(ids.to(device), **options).tolist() == expected.tolist()


def test_a_mixture_of_experts_trains():
    config = transformers.MixtralConfig(
        num_key_value_heads=2, num_local_experts=4, **stock_models.SMALL
    )
    model, batch = transformers.MixtralForCausalLM(config), stock_models.text_batch(config, 12)
    ours, theirs = (gradients(model, batch, device)[1] for device in ("tenon", "cpu"))
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-6)


def test_moving_a_model_keeps_its_parameters_and_their_ties():
    model, _ = stock_models.make("gpt2")
    before = list(model.parameters())
    for device in ("tenon", "cpu"):
        model.to(device)
        assert model.lm_head.weight is model.transformer.wte.weight
        assert all(old is new for old, new in zip(before, model.parameters(), strict=True))
        assert before[0].device.type == device


LAYERS = {
    "lstm": lambda: nn.LSTM(8, 6, 2, bidirectional=True),
    "gru": lambda: nn.GRU(8, 6, 2),
    "rnn": lambda: nn.RNN(8, 6, bias=False),
    "encoder": lambda: nn.TransformerEncoderLayer(8, 2, 16, 0.0, batch_first=True),
    "upsampling": lambda: nn.Sequential(
        nn.Unflatten(2, (2, 4)),
        nn.ConvTranspose2d(5, 4, 3, 2),
        nn.GroupNorm(2, 4),
        nn.Upsample(scale_factor=1.5, mode="bilinear"),
    ),
    "weight norm": lambda: nn.utils.parametrizations.weight_norm(nn.Conv1d(5, 4, 3)),
    "wide pool": lambda: nn.Sequential(nn.Linear(8, 8), nn.AvgPool2d(1280, ceil_mode=True)),
    "rms norm": lambda: nn.RMSNorm(8),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_of_torch_nn_matches(name):
    layer, x = LAYERS[name](), torch.randn(3, 5, 8)

    def run(device):
        own = copy.deepcopy(layer).to(device)
        result = own(x.to(device))
        result = result[0] if isinstance(result, tuple) else result
        result.sin().sum().backward()
        return [each.cpu() for each in (result, *(each.grad for each in own.parameters()))]

    torch.testing.assert_close(run("tenon"), run("cpu"), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("norms_first", [False, True])
def test_the_inference_shortcuts_of_the_encoder_match_its_training_path(norms_first):
    layer = nn.TransformerEncoderLayer(
        8, 2, 16, 0.0, "gelu", batch_first=True, norm_first=norms_first
    )
    encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=not norms_first)
    x = torch.randn(2, 5, 8)
    padding = torch.tensor([[False] * 5, [False] * 3 + [True] * 2])
    causal = torch.ones(5, 5, dtype=torch.bool).triu(1)

    def run(device):
        x_there, hidden, future = x.to(device), padding.to(device), causal.to(device)
        attention = encoder.layers[0].self_attn
        results = [
            encoder(x_there),
            encoder(x_there, src_key_padding_mask=hidden),
            encoder(x_there, future, hidden),
            *attention(x_there, x_there, x_there, attn_mask=future),
        ]
        return [each.cpu() for each in results]

    expected = run("cpu")
    encoder.to("tenon").eval()
    with torch.no_grad():
        torch.testing.assert_close(run("tenon"), expected, rtol=1e-4, atol=1e-5)
