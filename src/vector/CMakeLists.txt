hamlet_layer(vector USES learn)
