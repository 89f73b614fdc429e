//! What each kernel should compute. Only the tuner compiles this file.

use crate::kernels::attention::LANES;

pub fn embed<T: Copy + Into<f32>>(
    _rows: u32,
    width: u32,
    vocabulary: u32,
    tokens: &[u32],
    table: &[T],
    places: &[f32],
    out: &mut [f32],
) {
    let width = width as usize;
    for (at, out) in out.iter_mut().enumerate() {
        let token = tokens[at / width].min(vocabulary - 1) as usize;
        *out = table[token * width + at % width].into() + places[at];
    }
}

pub fn norm(
    _rows: u32,
    width: u32,
    epsilon: f32,
    bias: Option<&[f32]>,
    gain: &[f32],
    shift: &[f32],
    x: &mut [f32],
    out: &mut [f32],
) {
    let width = width.max(1) as usize;
    for (x, out) in x.chunks_mut(width).zip(out.chunks_mut(width)) {
        x.iter_mut().zip(bias.unwrap_or_default()).for_each(|(x, bias)| *x += bias);
        let mean = x.iter().map(|x| *x as f64).sum::<f64>() / width as f64;
        let variance = x.iter().map(|x| (*x as f64 - mean).powi(2)).sum::<f64>() / width as f64;
        for at in 0..width {
            out[at] = ((x[at] as f64 - mean) / (variance + epsilon as f64).sqrt()) as f32 * gain[at] + shift[at];
        }
    }
}

pub fn gelu(_rows: u32, _width: u32, bias: &[f32], x: &mut [f32]) {
    for (x, bias) in x.iter_mut().zip(bias.iter().cycle()) {
        let value = (*x + bias) as f64;
        let u = (2.0 / std::f64::consts::PI).sqrt() * (value + 0.044715 * value.powi(3));
        *x = (value * (1.0 + u.tanh()) / 2.0) as f32;
    }
}

pub fn argmax(n: u32, x: &[f32], at: &mut [u32]) {
    let greatest = x.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    at[0] = x.iter().position(|x| *x == greatest).map_or(n, |at| at as u32);
}

pub fn split_heads(
    rows: u32,
    heads: u32,
    size: u32,
    past: u32,
    room: u32,
    bias: &[f32],
    qkv: &[f32],
    queries: &mut [f32],
    keys: &mut [f32],
    values: &mut [f32],
) {
    let [rows, heads, size, past, room] = [rows, heads, size, past, room].map(|size| size as usize);
    for (at, (value, bias)) in qkv.iter().zip(bias.iter().cycle()).enumerate() {
        let (row, head, i) = (at / (3 * heads * size), at / size % heads, at % size);
        let kept = (head * room + past + row) * size + i;
        match at / (heads * size) % 3 {
            0 => queries[(head * rows + row) * size + i] = (value + bias) / (size as f32).sqrt(),
            1 => keys[kept] = value + bias,
            _ => values[kept] = value + bias,
        }
    }
}

fn softmax_of_row(row: &mut [f32]) {
    let greatest = row.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let total: f64 = row.iter().map(|score| (score - greatest).exp() as f64).sum();
    row.iter_mut().for_each(|score| *score = (*score - greatest).exp() / total as f32);
}

pub fn softmax(_heads: u32, rows: u32, past: u32, scores: &mut [f32]) {
    let pitch = (past + rows).next_multiple_of(LANES).max(1) as usize;
    for (at, row) in scores.chunks_mut(pitch).enumerate() {
        let (seen, unseen) = row.split_at_mut(past as usize + at % rows as usize + 1);
        softmax_of_row(seen);
        unseen.fill(0.0);
    }
}

pub fn attend(
    heads: u32,
    size: u32,
    seen: u32,
    room: u32,
    query: &[f32],
    keys: &[f32],
    values: &[f32],
    out: &mut [f32],
) {
    let [heads, size, seen, room] = [heads, size, seen, room].map(|size| size as usize);
    for head in 0..heads {
        let at = |token, i| (head * room + token) * size + i;
        let score = |token| (0..size).map(|i| (query[head * size + i] * keys[at(token, i)]) as f64).sum::<f64>() as f32;
        let mut weights: Vec<f32> = (0..seen).map(score).collect();
        softmax_of_row(&mut weights);
        for i in 0..size {
            out[head * size + i] =
                (0..seen).map(|token| (weights[token] * values[at(token, i)]) as f64).sum::<f64>() as f32;
        }
    }
}
