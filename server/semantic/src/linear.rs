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
    /// Each output has its own scale. `sums` has the sum of each output's weights.
    Integers {
        matrix: PackedBMatrix<i8>,
        scales: Vec<f32>,
        sums: Vec<f32>,
    },
}

/// Buffers that one pass through a model uses again and again.
#[derive(Default)]
pub(crate) struct Scratch {
    bytes: Vec<u8>,
    products: Vec<i32>,
    /// Each row's least value, and the size of its steps.
    ranges: Vec<(f32, f32)>,
}

impl Linear {
    /// Several layers with one input become one, their outputs side by side.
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
        // Without VNNI, two products are added in 16 bits, which leaves the weights only 7.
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

    /// A row of `output` for each row of `input`.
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
    /// Each row gets a range of its own, so a text's vector does not depend on what it is batched with.
    fn quantize(&mut self, input: &[f32], width: usize) {
        /// Adding this leaves a small number, rounded, in the low bits of a float.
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
