//! A model that takes a picture.

use std::path::Path;
use std::sync::Arc;

use image::GrayImage;
use rten::{Model, RunOptions, ThreadPool};
use rten_tensor::prelude::*;
use rten_tensor::{NdTensor, Tensor};

pub struct Network {
    pub model: Model,
    /// One thread is enough for work in the background.
    threads: Arc<ThreadPool>,
}

impl Network {
    pub fn load(path: &Path) -> Result<Self, String> {
        let model = Model::load_file(path).map_err(|error| error.to_string())?;
        Ok(Self { model, threads: Arc::new(ThreadPool::with_num_threads(1)) })
    }

    /// Gives the shape and the values of the model's output.
    pub fn run(&self, picture: &GrayImage) -> Option<(Vec<usize>, Vec<f32>)> {
        // The models take three colours, each from -1 to 1.
        let plane: Vec<f32> = picture.as_raw().iter().map(|&grey| f32::from(grey) / 127.5 - 1.0).collect();
        let input = NdTensor::from_data([1, 3, picture.height() as usize, picture.width() as usize], plane.repeat(3));
        let options = RunOptions::default().with_thread_pool(Some(self.threads.clone()));
        let output: Tensor<f32> = self.model.run_one(input.into(), Some(options)).ok()?.try_into().ok()?;
        Some((output.shape().to_vec(), output.into_data()))
    }
}
