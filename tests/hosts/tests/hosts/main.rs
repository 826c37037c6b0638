mod full;
mod killed;
mod proxy;
mod quick;
mod support;
