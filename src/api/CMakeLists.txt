hamlet_layer(api USES vector public)
