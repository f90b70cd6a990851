from gopt.onnxsim import main

main()
