from ._features import gabor_templates as gabor_templates
from ._paper import make_pattern_segmenter as make_pattern_segmenter
from ._scoring import segmentation_accuracy as segmentation_accuracy
from ._segmenter import TextureSegmenter as TextureSegmenter
from ._windows import window_histograms as window_histograms
