//! Tests of the public interface. They form one binary because linking is the slow part.

mod classes;
mod columns;
mod common;
mod containers;
mod damaged;
mod delimited;
mod documents;
mod exports;
mod folders;
mod formats;
mod generating;
mod hold_out;
mod id_sets;
mod index;
mod inputs;
mod inspect;
mod labels;
mod negatives;
mod numbered;
mod packing;
mod records;
mod split;
mod split_by_time;
mod split_folder;
mod twins;
mod writing;
