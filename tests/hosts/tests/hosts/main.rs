mod proxy;
mod quick;
mod support;
