"""Each layer against a slow, literal version of its equations, on sequences with padding."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import cat, nn, stack
from torch.testing import assert_close

from qa_data import Example
from qa_models.checkpoint.vectors import WordVectors
from qa_models.network.config import NetworkConfig
from qa_models.network.inputs import TokenizedDataset
from qa_models.network.layers.activations import Activations, EncoderOutput
from qa_models.network.layers.attention import BidirectionalAttention, Coattention, PassageCoattention
from qa_models.network.layers.characters import CharacterCNN, CharacterGRU
from qa_models.network.layers.dropout import SequenceDropout
from qa_models.network.layers.embedding import Highway
from qa_models.network.layers.gated_recurrent import GatedRecurrentAttention
from qa_models.network.layers.gru import run_grus
from qa_models.network.layers.masks import MASKED_LOGIT, SequenceMask
from qa_models.network.layers.matching_attention import MatchingAttention
from qa_models.network.layers.outputs import BidafOutput, PointerOutput
from qa_models.network.layers.recurrent import BiRNN
from qa_models.network.layers.self_attention import GatedSelfAttention, TrilinearSelfAttention
from qa_models.network.layers.transformer import TransformerEncoder
from qa_models.network.layers.verifier import Verifier

H = 3
CONFIG = NetworkConfig(hidden_size=H, dropout=0, character_size=4, character_channels=6, gated_attention_size=4)
LENGTHS = [(7, 2), (4, 5), (2, 1)]  # passage, question
CHARACTERS = torch.tensor([[9, 4] + [0] * 8, [5, 6, 7, 8, 9, 5, 3, 2, 4, 6], [7] + [0] * 9, [3, 4] * 4 + [0] * 2])
N, M = 10, 5  # The lengths in `text_inputs`.


@pytest.fixture(autouse=True)
def set_seed():
    torch.manual_seed(0)


@pytest.fixture
def inputs():
    passage_lengths, question_lengths = torch.tensor(LENGTHS).T
    masks = SequenceMask.from_lengths(passage_lengths, 8), SequenceMask.from_lengths(question_lengths, 6)
    return Activations.from_encoder(EncoderOutput(None, torch.randn(3, 8, 2 * H), torch.randn(3, 6, 2 * H), *masks))


@pytest.fixture
def text_inputs():
    """One example. The passage has the null token and 9 words, padded to 16; the question 5, padded to 8."""
    vectors = WordVectors.from_matrix(["river", "stream"], np.array([[1, 0], [1, 1]], np.float32))
    example = Example("1", "Which Old mill grinding stream", "The old mill grinds. A river runs.")
    dataset = TokenizedDataset([example], vectors, 50, 5)
    batch = dataset.build_batch(dataset.features, torch.device("cpu"))
    masks = SequenceMask.from_lengths(batch.passage_lengths, 16), SequenceMask.from_lengths(batch.question_lengths, 8)
    return Activations.from_encoder(EncoderOutput(batch, torch.randn(1, 16, 2 * H), torch.randn(1, 8, 2 * H), *masks))


def iterate_unpadded_rows(inputs):
    for row, (n, m) in enumerate(LENGTHS):
        yield row, n, inputs.encoded.passage[row, :n], inputs.encoded.question[row, :m]


def score_pairs(score, xs, ys):
    return stack([stack([score(x, y) for y in ys]) for x in xs])


def run_torch_birnn(rnn, x):
    """Run torch's own bidirectional network, with the weights of `rnn`, on one sequence."""
    first_cell = rnn.rightward[0]
    reference = type(first_cell)(first_cell.input_size, first_cell.hidden_size, len(rnn.rightward), bidirectional=True)
    reference.load_state_dict(
        {
            name.replace("l0", f"l{layer}") + suffix: value
            for suffix, cells in (("", rnn.rightward), ("_reverse", rnn.leftward))
            for layer, cell in enumerate(cells)
            for name, value in cell.state_dict().items()
        }
    )
    return reference(x)[0]


def assert_equal_outputs_and_gradients(actual, expected, leaves):
    assert_close(actual, expected)
    output_weights = torch.randn_like(actual)
    assert_close(*(torch.autograd.grad((output * output_weights).sum(), leaves) for output in (actual, expected)))


@pytest.mark.parametrize("cell", [nn.LSTM, nn.GRU])
def test_birnn_matches_torch_in_states_and_gradients(inputs, cell):
    rnn = BiRNN(2 * H, H, dropout=0, layer_count=2, cell=cell)
    x = inputs.g.requires_grad_()
    actual = rnn(inputs).m[inputs.encoded.passage_mask.mask]
    expected = cat([run_torch_birnn(rnn, c) for _, _, c, _ in iterate_unpadded_rows(inputs)])
    assert_equal_outputs_and_gradients(actual, expected, [x])


def test_sequence_dropout_shares_one_mask_across_positions():
    output = SequenceDropout(0.5)(torch.ones(4, 9, 50))
    assert (output == output[:, :1]).all()
    assert set(output.unique().tolist()) == {0, 2}


def test_highway_matches_equations():
    layer, h = Highway(H), torch.randn(5, H)
    gate = layer.gate(h).sigmoid()
    assert_close(layer(h), gate * layer.transform(h).relu() + (1 - gate) * h)


def test_character_cnn_matches_conv1d():
    layer = CharacterCNN(CONFIG)
    kernel = layer.filters.weight.view(6, 5, 4).transpose(1, 2)
    for word, output in zip(CHARACTERS, layer(CHARACTERS), strict=True):
        convolved = nn.functional.conv1d(layer.embedding(word[word > 0]).T, kernel, layer.filters.bias, padding=2)
        assert_close(output, convolved.amax(1))


def test_character_gru_returns_final_states():
    layer = CharacterGRU(CONFIG)
    for word, output in zip(CHARACTERS, layer(CHARACTERS), strict=True):
        states = run_torch_birnn(layer.gru, layer.embedding(word[word > 0]))
        assert_close(output, cat([states[-1, :4], states[0, 4:]]))


def test_run_grus_matches_torch_in_states_and_gradients():
    grus = [nn.GRU(5, 4), nn.GRU(5, 4)]
    sequences = [torch.randn(7, 3, 5, requires_grad=True) for _ in grus]
    expected = cat([gru(x)[0] for gru, x in zip(grus, sequences, strict=True)])
    leaves = [*sequences, *grus[0].parameters(), *grus[1].parameters()]
    assert_equal_outputs_and_gradients(cat(run_grus(grus, sequences)), expected, leaves)


def test_bidirectional_attention_matches_equations(inputs):
    layer = BidirectionalAttention(CONFIG, 2 * H)
    output = layer(inputs)
    to_passage, to_question = output.attention_maps
    for row, n, c, q in iterate_unpadded_rows(inputs):
        s = score_pairs(lambda x, y: layer.similarity.weight @ cat([x, y, x * y]), c, q)
        s1, s2 = s.softmax(1), s.softmax(0)
        a, b = s1 @ q, s1 @ s2.T @ c
        assert_close(output.g[row, :n], cat([c, a, c * a, c * b], 1))
        assert_close(to_question.weights[row, :n, : len(q)], s1)
        assert_close(to_passage.weights[row, : len(q), :n], s2.T)


@pytest.mark.parametrize("layer_class", [Coattention, PassageCoattention])
def test_coattention_matches_equations(inputs, layer_class):
    layer = layer_class(CONFIG, 2 * H)
    g = layer(inputs).g
    for row, n, passage, question in iterate_unpadded_rows(inputs):
        c = cat([passage, layer.passage_sentinel[None]])
        q = cat([layer.question_projection(question).tanh(), layer.question_sentinel[None]])
        affinity = score_pairs(torch.dot, c, q)
        alpha, beta = affinity.softmax(1), affinity.softmax(0)
        a, s = alpha @ q, alpha @ (beta.T @ c)
        features = cat([c, s, a] if layer_class is PassageCoattention else [s, a], 1)
        assert_close(g[row, :n], run_torch_birnn(layer.fusion, features[:n]))


def test_gated_recurrent_attention_matches_equations_and_gradients(inputs):
    layer = GatedRecurrentAttention(CONFIG, 2 * H)
    nn.init.normal_(layer.question_projection.weight)
    output = layer(inputs)
    attention_map, gate_map = output.attention_maps

    def run_direction(cell, c, q):
        h, steps = torch.zeros(H), []
        for c_t in c:
            query = layer.passage_projection(c_t) + layer.state_projection(h)
            weights = stack([layer.v @ (layer.question_projection(q_j) + query).tanh() for q_j in q]).softmax(0)
            features = cat([c_t, weights @ q])
            gate = layer.gate(features).sigmoid()
            h = cell(gate * features, h)
            steps.append((h, weights, gate.mean()))
        return [stack(values) for values in zip(*steps, strict=True)]

    expected = []
    for row, n, c, q in iterate_unpadded_rows(inputs):
        forward_states, weights, forward_gates = run_direction(layer.cells[0], c, q)
        backward_states, _, backward_gates = run_direction(layer.cells[1], c.flip(0), q)
        expected.append(cat([forward_states, backward_states.flip(0)], 1))
        assert_close(attention_map.weights[row, :n, : len(q)], weights)
        assert_close(gate_map.weights[row, :, :n], stack([forward_gates, backward_gates.flip(0)]))
    actual = output.g[inputs.encoded.passage_mask.mask]
    assert_equal_outputs_and_gradients(actual, cat(expected), list(layer.parameters()))


def test_transformer_encoder_matches_equations_and_gradients(inputs):
    encoder, head_weights = TransformerEncoder(CONFIG, 2 * H, layer_count=2, is_first=False), []
    output = encoder.encode(inputs.g, inputs.encoded.passage_mask, head_weights)

    def run_block(block, x):
        padded = nn.functional.pad(block.convolution_norm(x), (0, 0, 3, 3))
        convolved = stack([(padded[i : i + 7] * block.depthwise.weight[:, 0].T).sum(0) for i in range(len(x))])
        x = x + block.pointwise(nn.functional.gelu(convolved))
        queries, keys, values = (
            part.chunk(4, 1) for part in block.query_key_value(block.attention_norm(x)).chunk(3, 1)
        )
        distances = score_pairs(lambda i, j: (i - j).abs(), torch.arange(len(x)), torch.arange(len(x)))
        weights = [
            (score_pairs(torch.dot, query, key) / math.sqrt(key.shape[1]) - slope * distances).softmax(1)
            for query, key, slope in zip(queries, keys, (1 / 4, 1 / 16, 1 / 64, 1 / 256), strict=True)
        ]
        x = x + block.attention_output(cat([head @ value for head, value in zip(weights, values, strict=True)], 1))
        return x + block.feed_forward(block.feed_forward_norm(x)), stack(weights)

    expected = []
    for row, n, c, _ in iterate_unpadded_rows(inputs):
        x = encoder.projection(c)
        for block, recorded in zip(encoder.blocks, head_weights, strict=True):
            x, weights = run_block(block, x)
            assert_close(recorded[row, :, :n, :n], weights)
        expected.append(encoder.norm(x))
    actual = output[inputs.encoded.passage_mask.mask]
    assert_equal_outputs_and_gradients(actual, cat(expected), list(encoder.parameters()))


def test_gated_self_attention_matches_equations_and_gradients(inputs):
    layer, expected = GatedSelfAttention(CONFIG, 2 * H), []
    for _, _, passage, _ in iterate_unpadded_rows(inputs):
        g = layer.projection(passage)
        e = score_pairs(lambda g_i, g_j: layer.v @ (layer.key(g_j) + layer.query(g_i)).tanh(), g, g)
        features = cat([e.softmax(1) @ g, g], 1)
        expected.append(layer.gate(features).sigmoid() * features)
    actual = layer(inputs).g[inputs.encoded.passage_mask.mask]
    assert_equal_outputs_and_gradients(actual, cat(expected), list(layer.parameters()))


def test_trilinear_self_attention_starts_as_dot_product_and_matches_equations(inputs):
    layer = TrilinearSelfAttention(CONFIG, 2 * H)
    assert_close(layer.similarity(inputs.m, inputs.m), inputs.m @ inputs.m.mT)
    nn.init.normal_(layer.similarity.weight)
    g = layer(inputs).g
    for row, n, m, _ in iterate_unpadded_rows(inputs):
        s = score_pairs(lambda x, y: layer.similarity.weight @ cat([x, y, x * y]), m, m).detach()
        a = s.fill_diagonal_(-torch.inf).softmax(1) @ m
        assert_close(g[row, :n], cat([m, a, m * a], 1))


def test_bidaf_output_matches_equations(inputs):
    layer, g = BidafOutput(CONFIG, 5), torch.randn(3, 8, 5)
    probabilities = layer(inputs.update(g=g)).logits.softmax(-1)
    start_weight = cat([layer.from_g.weight[0], layer.start_from_m.weight[0]])
    end_weight = cat([layer.from_g.weight[1], layer.end_from_m.weight[0]])
    for row, n, m, _ in iterate_unpadded_rows(inputs):
        start = cat([g[row, :n], m], 1) @ start_weight
        end = cat([g[row, :n], run_torch_birnn(layer.end_reader, m)], 1) @ end_weight
        assert_close(probabilities[row, :, :n], stack([start, end]).softmax(1))


def test_pointer_output_matches_equations(inputs):
    layer = PointerOutput(CONFIG, 2 * H)
    probabilities = layer(inputs).logits.softmax(-1)

    def compute_probabilities(m, state):
        return cat([layer.v((layer.key(m_i) + layer.query(state)).tanh()) for m_i in m]).softmax(0)

    for row, n, m, q in iterate_unpadded_rows(inputs):
        state = cat([layer.pooling.score(q_j) for q_j in q]).softmax(0) @ q
        start = compute_probabilities(m, state)
        assert_close(probabilities[row, :, :n], stack([start, compute_probabilities(m, layer.cell(start @ m, state))]))


def compute_biased_scores(similarity, bias, matches, xs, ys):
    def score_pair(i, j):
        return similarity.weight @ cat([xs[i], ys[j], xs[i] * ys[j]]) + 4 * bias.weight @ matches.pairs[0, :, j, i]

    return score_pairs(score_pair, range(N), range(M))


def test_word_matches_mark_words_stems_phrases_and_best_sentence(text_inputs):
    matches = text_inputs.encoded.word_matches
    same_word, same_stem, in_phrase, similarity = matches.pairs[0]
    assert same_word.nonzero().tolist() == [[1, 2], [2, 3]]
    assert same_stem.nonzero().tolist() == in_phrase.nonzero().tolist() == [[1, 2], [2, 3], [3, 4]]
    assert similarity[4, 7].item() == pytest.approx(0.5)
    is_best_sentence = matches.passage[0, :N, -1] == 1
    assert is_best_sentence.tolist() == [False] + [True] * 5 + [False] * 4


def test_matching_attention_matches_equations(text_inputs):
    encoded, layer = text_inputs.encoded, MatchingAttention(CONFIG, 2 * H)
    c, q, matches = encoded.passage[0, :N], encoded.question[0, :M], encoded.word_matches
    s = compute_biased_scores(layer.first_similarity, layer.first_bias, matches, c, q)
    attended, s1 = s.softmax(0).T @ c, s.softmax(1)
    fused = layer.question_fusion(cat([q, attended, q * attended], 1)) + layer.question_features(
        matches.question[0, :M]
    )
    question = run_torch_birnn(layer.question_reader, fused.relu())
    fused = layer.passage_fusion(cat([c, c * (s1 @ q)], 1)) + layer.question_value(s1 @ cat([q, question], 1))
    m = run_torch_birnn(layer.passage_reader, (fused + layer.passage_features(matches.passage[0, :N])).relu())
    a = compute_biased_scores(layer.second_similarity, layer.second_bias, matches, m, question).softmax(1) @ question
    output = layer(text_inputs)
    assert_close(output.g[0, :N], m + (layer.second_fusion(cat([m, m * a], 1)) + layer.second_value(a)).relu())
    assert_close(output.question[0, :M], question)


def test_verifier_matches_equations(text_inputs):
    encoded, layer = text_inputs.encoded, Verifier(CONFIG, 2 * H)
    c, q, matches = encoded.passage[0, :N], encoded.question[0, :M], encoded.word_matches
    logits = torch.randn(1, 2, 16).masked_fill(~encoded.passage_mask.mask, MASKED_LOGIT)
    m, m_end, question = torch.randn(1, 16, 2 * H), torch.randn(1, 16, 2 * H), torch.randn(1, 8, 2 * H)
    start, end = logits[0, :, 1:N].softmax(1)
    sentence_probabilities = stack([torch.tensor(0.0), start[:5].sum(), start[5:].sum()])
    token_prior = sentence_probabilities[[0] + [1] * 5 + [2] * 4]
    scores = compute_biased_scores(layer.similarity, layer.bias, matches, c, q)
    weights = (scores.T + (token_prior + 0.01).log()).softmax(1)
    a = weights @ c
    features = layer.comparison(cat([question[0, :M], q * a, q - a, (q - a).abs(), weights @ m[0, :N]], 1))
    features = features + layer.match_features((matches.sentence_maxima[0, :, :M] @ sentence_probabilities).T)
    compared = run_torch_birnn(layer.reader, features.relu())
    pooled = layer.pooling.score(compared)[:, 0].softmax(0) @ compared
    null_logits = layer.verdict(cat([compared.amax(0), pooled, start @ m[0, 1:N], end @ m_end[0, 1:N]]))

    output = layer(replace(text_inputs, logits=logits, m=m, m_end=m_end, question=question)).logits
    assert_close(output[0, :, 0], logits[0, :, 0] + null_logits)
    assert_close(output[0, :, 1:], logits[0, :, 1:])
