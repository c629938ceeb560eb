//! A dense layer, in floats or in 8-bit integers.

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_vecmath::MinMax;

use crate::Result;
use crate::machine::vectorised;
use crate::weights::Weights;

thread_local! {
    static FLOATS: GemmExecutor = GemmExecutor::new();
    static INTEGERS: GemmExecutor<u8, i8, i32> = GemmExecutor::new();
}

pub(crate) const SHAPES_FIT: &str = "the shapes were checked when the model was loaded";

pub(crate) fn multiply(
    product: &mut [f32],
    a: Matrix<'_>,
    b: GemmInputB<'_, f32>,
    options: GemmOptions<'_, f32, f32, f32>,
) {
    FLOATS.with(|floats| floats.gemm(product, GemmInputA::Unpacked(a), b, options)).expect(SHAPES_FIT);
}

pub(crate) struct Linear {
    inputs: usize,
    bias: Vec<f32>,
    weights: Packed,
}

enum Packed {
    Floats(PackedBMatrix<f32>),
    /// Quantized weights, with one scale for each output. `sums` holds the sum of each output's weights, which corrects
    /// for the offset of the quantized input.
    Integers {
        matrix: PackedBMatrix<i8>,
        scales: Vec<f32>,
        sums: Vec<f32>,
    },
}

/// Buffers that are reused by all the layers of one forward pass.
#[derive(Default)]
pub(crate) struct Scratch {
    bytes: Vec<u8>,
    products: Vec<i32>,
    /// The minimum and the quantization step of each input row.
    ranges: Vec<(f32, f32)>,
}

impl Linear {
    /// Loads the layers in `names`, which all take the same input, as one layer whose output is their
    /// outputs concatenated.
    pub fn load(weights: &Weights, names: &[String], [inputs, outputs]: [usize; 2], quantized: bool) -> Result<Self> {
        let joined = |part: &str, count| {
            names.iter().map(|name| weights.part(&format!("{name}.{part}"), 0, count)).collect::<Result<Vec<_>>>()
        };
        let rows = joined("weight", inputs * outputs)?.concat();
        let bias = joined("bias", outputs)?.concat();
        let shape = [bias.len(), inputs];
        if !quantized {
            return Ok(Self {
                inputs,
                weights: Packed::Floats(
                    FLOATS.with(|floats| floats.prepack_b(Matrix::from_data(shape, &rows[..]).transposed())),
                ),
                bias,
            });
        }
        // Without the VNNI instructions, pairs of products are summed in 16 bits. Weights then get 7 bits, so that the
        // sum cannot saturate.
        let greatest = if INTEGERS.with(GemmExecutor::may_saturate) { 63.0 } else { 127.0 };
        let scales: Vec<f32> = rows
            .chunks(inputs)
            .map(|row| row.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs())) / greatest)
            .collect();
        let small: Vec<i8> = rows
            .chunks(inputs)
            .zip(&scales)
            .flat_map(|(row, scale)| row.iter().map(move |value| (value / scale).round() as i8))
            .collect();
        let sums = small
            .chunks(inputs)
            .zip(&scales)
            .map(|(row, scale)| row.iter().map(|&value| f32::from(value)).sum::<f32>() * scale)
            .collect();
        let matrix = INTEGERS.with(|integers| integers.prepack_b(Matrix::from_data(shape, &small[..]).transposed()));
        Ok(Self { inputs, bias, weights: Packed::Integers { matrix, scales, sums } })
    }

    /// Applies the layer to each row of `input`, and writes the resulting rows to `output`.
    pub fn apply(&self, input: &[f32], output: &mut Vec<f32>, scratch: &mut Scratch) {
        let shape = [input.len() / self.inputs, self.inputs];
        let outputs = self.bias.len();
        output.resize(shape[0] * outputs, 0.0);
        match &self.weights {
            Packed::Floats(matrix) => {
                let options = GemmOptions { bias: Some(BiasVector::Row(&self.bias)), ..GemmOptions::default() };
                multiply(output, Matrix::from_data(shape, input), GemmInputB::Packed(matrix), options);
            }
            Packed::Integers { matrix, scales, sums } => {
                scratch.quantize(input, self.inputs);
                if scratch.products.len() < output.len() {
                    scratch.products.resize(output.len(), 0);
                }
                let rows = Matrix::from_data(shape, &scratch.bytes[..input.len()]);
                let products = &mut scratch.products[..output.len()];
                INTEGERS
                    .with(|integers| {
                        integers.gemm(
                            products,
                            GemmInputA::Unpacked(rows),
                            GemmInputB::Packed(matrix),
                            GemmOptions::default(),
                        )
                    })
                    .expect(SHAPES_FIT);
                vectorised(
                    #[inline(always)]
                    || {
                        for ((row, products), &(least, step)) in
                            output.chunks_mut(outputs).zip(products.chunks(outputs)).zip(&scratch.ranges)
                        {
                            for ((((value, &product), scale), sum), bias) in
                                row.iter_mut().zip(products).zip(scales).zip(sums).zip(&self.bias)
                            {
                                *value = product as f32 * scale * step + sum * least + bias;
                            }
                        }
                    },
                );
            }
        }
    }
}

impl Scratch {
    /// Quantizes `input` to bytes. Each row has its own range, so a text's vector does not depend on the
    /// other texts in its batch.
    fn quantize(&mut self, input: &[f32], width: usize) {
        /// This is 2^23. Adding it to a small float rounds that to an integer, which ends up in the low
        /// bits of the sum.
        const ROUNDER: f32 = 8_388_608.0;
        if self.bytes.len() < input.len() {
            self.bytes.resize(input.len(), 0);
        }
        self.ranges.clear();
        for (row, bytes) in input.chunks(width).zip(self.bytes.chunks_mut(width)) {
            let (least, most) = MinMax::new(row).dispatch();
            let step = ((most - least) / 255.0).max(f32::MIN_POSITIVE);
            let per_step = 1.0 / step;
            self.ranges.push((least, step));
            vectorised(
                #[inline(always)]
                || {
                    for (byte, value) in bytes.iter_mut().zip(row) {
                        *byte = ((value - least) * per_step + ROUNDER).to_bits() as u8;
                    }
                },
            );
        }
    }
}
