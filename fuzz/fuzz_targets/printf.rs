#![no_main]

spv_instrument_fuzz::target!(printf, text);
