import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

// What the owner compares on two screens.
ColumnLayout {
    property alias label: caption.text
    property alias value: digits.text

    spacing: Theme.xs

    Caption {
        id: caption
    }
    Plain {
        id: digits
        objectName: "checkValue"
        mono: true
        strong: true
        size: Theme.title
    }
}
