hamlet_layer(learn USES products)
