//! What a control repository says a node should get: Hiera 5, node blocks and external classifiers.
