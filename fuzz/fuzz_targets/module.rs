#![no_main]

spv_instrument_fuzz::target!(module, module);
