from gopt.onnxoptimizer import main

main()
