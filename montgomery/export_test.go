package montgomery

// OpenOn is Open with another driver in the place of CUDA's.
var OpenOn = open
