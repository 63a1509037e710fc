//! Sentence encoders: texts in, vectors out. `tokenizers` cuts a text into tokens, and `rten` runs the network.
//!
//! A text's vector is the mean of its tokens' last states, scaled to unit length.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rten::{ModelOptions, NodeId, RunOptions, ThreadPool};
use rten_tensor::NdTensor;
use rten_tensor::prelude::*;
use tokenizers::{Tokenizer, TruncationParams};

/// The tokens of a text that are read, its marks of start and end included.
pub const MOST_TOKENS: usize = 64;
/// No text has that many tokens in fewer bytes, and cutting it first spares tokenizing a whole article.
const MOST_BYTES: usize = 64 * MOST_TOKENS;
/// The tokens that a thread takes at a time.
const BATCH_TOKENS: usize = 512;
/// What the built-in graphs call the file that their weights are in.
const WEIGHTS_NAME: &str = "weights.data";

/// A file of an encoder that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    path: PathBuf,
    cause: String,
}

fn failing<Cause: Display>(path: &Path) -> impl Fn(Cause) -> Error {
    move |cause| Error { path: path.to_owned(), cause: cause.to_string() }
}

/// The ONNX graph of a published encoder, if it is built in. It has no weights, and says where each lies in that
/// encoder's `model.safetensors`. `scripts/encoder_graphs.py` makes them.
pub fn built_in_graph(name: &str) -> Option<&'static [u8]> {
    match name {
        "minilm" => Some(include_bytes!("../graphs/minilm.onnx")),
        "multilingual" => Some(include_bytes!("../graphs/multilingual.onnx")),
        _ => None,
    }
}

/// The files of an encoder.
#[derive(Clone, Debug)]
pub struct Files {
    /// A `tokenizer.json`.
    pub tokenizer: PathBuf,
    /// An ONNX file or, with a `graph`, the safetensors file that it was made for.
    pub weights: PathBuf,
    /// A [built-in graph](built_in_graph).
    pub graph: Option<&'static [u8]>,
}

/// An encoder that is ready to run.
pub struct Encoder {
    files: Files,
    tokenizer: Tokenizer,
    network: rten::Model,
}

impl Encoder {
    /// Reads the files.
    pub fn load(files: Files) -> Result<Self, Error> {
        let mut tokenizer = Tokenizer::from_file(&files.tokenizer).map_err(failing(&files.tokenizer))?;
        let truncation = TruncationParams { max_length: MOST_TOKENS, ..TruncationParams::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(failing(&files.tokenizer))?;
        let mut options = ModelOptions::with_all_ops();
        options.prepack_weights(true);
        let network = match files.graph {
            Some(graph) => {
                let weights = std::fs::read(&files.weights).map_err(failing(&files.weights))?;
                options.external_data(WEIGHTS_NAME, weights).load_static_slice(graph)
            }
            None => options.load_file(&files.weights),
        };
        Ok(Self { tokenizer, network: network.map_err(failing(&files.weights))?, files })
    }

    /// A vector for each text, computed on the current `rayon` pool.
    pub fn encode(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Error> {
        let tokens = texts.iter().map(|text| self.tokens(text)).collect::<Result<Vec<_>, _>>()?;
        // Texts of one length go together, so that none is padded.
        let mut order: Vec<usize> = (0..texts.len()).collect();
        order.sort_by_key(|&text| tokens[text].len());
        let of_equal_length = order.chunk_by(|&a, &b| tokens[a].len() == tokens[b].len());
        let batches = of_equal_length.flat_map(|run| run.chunks(BATCH_TOKENS / tokens[run[0]].len().max(1)));
        let batches: Vec<Vec<&[i32]>> =
            batches.map(|batch| batch.iter().map(|&text| &*tokens[text]).collect()).collect();
        // Left to itself, rten would spread each batch over every core, whatever the caller's number of threads.
        let threads = Arc::new(ThreadPool::with_num_threads(rayon::current_num_threads()));
        let in_order: Vec<Vec<Vec<f32>>> =
            threads.run(|| batches.par_iter().map(|batch| self.run(batch, &threads)).collect::<Result<_, _>>())?;
        let mut vectors = vec![Vec::new(); texts.len()];
        order.iter().zip(in_order.into_iter().flatten()).for_each(|(&text, vector)| vectors[text] = vector);
        Ok(vectors)
    }

    fn tokens(&self, text: &str) -> Result<Vec<i32>, Error> {
        let start = &text[..text.floor_char_boundary(MOST_BYTES)];
        let encoding = self.tokenizer.encode_fast(start, true).map_err(failing(&self.files.tokenizer))?;
        Ok(encoding.get_ids().iter().map(|&id| id as i32).collect())
    }

    /// The vectors of texts that have equally many tokens.
    fn run(&self, batch: &[&[i32]], threads: &Arc<ThreadPool>) -> Result<Vec<Vec<f32>>, Error> {
        let path = &self.files.weights;
        let shape = [batch.len(), batch[0].len()];
        let offered = [
            ("input_ids", NdTensor::from_data(shape, batch.concat())),
            ("attention_mask", NdTensor::full(shape, 1)),
            ("token_type_ids", NdTensor::full(shape, 0)),
        ];
        let inputs =
            offered.into_iter().filter_map(|(name, values)| Some((self.network.find_node(name)?, values.into())));
        let output: NodeId = *self.network.output_ids().first().ok_or("it has no output").map_err(failing(path))?;
        let mut options = RunOptions::default();
        options.thread_pool = Some(threads.clone());
        let [states] = self.network.run_n(inputs.collect(), [output], Some(options)).map_err(failing(path))?;
        let states = NdTensor::<f32, 3>::try_from(states).ok().filter(|states| states.size(0) == batch.len());
        let states = states.filter(|states| !states.is_empty());
        let states = states.ok_or("its first output is not a state for each token").map_err(failing(path))?;
        let [_, tokens, width] = states.shape();
        let vectors: Vec<_> = states.to_vec().chunks_exact(tokens * width).map(|text| unit_mean(text, width)).collect();
        if vectors.iter().flatten().all(|value| value.is_finite()) {
            return Ok(vectors);
        }
        Err(failing(path)("it gives a vector that is not finite"))
    }
}

fn unit_mean(states: &[f32], width: usize) -> Vec<f32> {
    let sums: Vec<f32> = (0..width).map(|column| states[column..].iter().step_by(width).sum()).collect();
    let length = sums.iter().map(|sum| sum * sum).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    sums.iter().map(|sum| sum / length).collect()
}
